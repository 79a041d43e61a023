"""The declared schema. A change here needs a migration, and a test compares the two."""

from stanchion.store.tables.actions import (
    ApprovalRow,
    ApprovalUserRoleRow,
    EffectRow,
    MemoryRow,
    NoticeRow,
    QuestionRow,
)
from stanchion.store.tables.base import Row
from stanchion.store.tables.conversations import CardRow, ConversationRow, MessageRow, SourceRow
from stanchion.store.tables.definitions import (
    DefinitionRow,
    ReleaseRow,
    ScheduleRow,
    SkillFileRow,
    SkillRow,
    SubscriptionRow,
)
from stanchion.store.tables.files import (
    BlobPartRow,
    BlobRow,
    FileChangeRow,
    FileRow,
    FileVersionRow,
    IndexBlockRow,
    PassagePageRow,
    ReadingRow,
    ScanRow,
    WorkspaceFileRow,
)
from stanchion.store.tables.forks import FamilyRow, ForkRow
from stanchion.store.tables.grids import ChecklistRow, ExampleRow, GridRow, LearntRow
from stanchion.store.tables.people import SessionRow, TokenRow
from stanchion.store.tables.runs import EntryRow, FlowStateRow, OperationRow, RoleRow, RunRow, ToolsetRow
from stanchion.store.tables.streams import EventRow, IdempotencyRow, OutboxRow, StreamRow, WorkerRow
