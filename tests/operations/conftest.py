from tests.support.refunds import ledger

__all__ = ["ledger"]
