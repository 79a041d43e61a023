import io
import json
import re
import stat
import threading
import warnings
import zipfile
from pathlib import Path

import pytest

from stanchion import ApiError, App
from stanchion.domain.errors import StanchionError
from stanchion.domain.skills import MAX_BYTES, MAX_FILES
from stanchion.testing import call
from stanchion.tools.skill_loading import load_skills, uploaded_skill
from tests.support.agent_runs import Run, app_with, error_in
from tests.support.sandbox import ensure_bubblewrap


def instructions(name="refunds", body="Refund within 30 days."):
    return f"---\nname: {name}\ndescription: When to use {name}.\n---\n{body}\n"


def write_skill(folder, name, files=None, **text):
    for path, content in {"SKILL.md": instructions(name, **text), **(files or {})}.items():
        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / path).write_text(content)


def zipped(*entries):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for entry in entries:
            archive.writestr(*entry)
    return content.getvalue()


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = stat.S_IFLNK << 16
    return entry, "SKILL.md"


def read(name, **path):
    return call("read_skill", {"name": name, **path})


TOP = ("SKILL.md", instructions())


def test_a_request_carries_only_the_names_and_descriptions_of_100_skills(start_stack, tmp_path):
    names = [f"skill-{number}" for number in range(100)]
    for name in [*names, "unlisted"]:
        write_skill(tmp_path / "skills", name, {"references/more.md": "REFERENCE"}, body=f"BODY of {name}. " * 200)
    app = App()
    app.skills(tmp_path / "skills")
    calls = read("skill-7") + read("skill-7", path="./references/more.md")
    calls += read("unlisted") + read("skill-7", path="../unlisted/SKILL.md")
    stack = start_stack(app_with(app=app, skills=names), [calls, "done"])

    Run(stack).ended()

    first, second = stack.model.requests
    assert first.tool_names == ["read_skill"]
    assert re.findall(r"^- (.*)", first.system, re.MULTILINE) == [f"{name}: When to use {name}." for name in names]
    assert not re.search("BODY|REFERENCE|unlisted", json.dumps(first.json))
    body, reference, *refused = second.tool_results
    assert (body.count("BODY of skill-7"), reference) == (200, "REFERENCE")
    assert body.endswith("[Its other files: references/more.md]")
    assert [error_in(each)["code"] for each in refused] == ["unknown_skill", "not_found"]


def test_a_release_keeps_the_content_it_pinned(start_stack, database_url):
    replaced = threading.Event()

    def script(request):
        assert replaced.wait(60)
        return request.tool_results[0] if request.tool_results else read("refunds")

    stack = start_stack(App(), script, database_url=database_url)
    admin = stack.client("root", roles=["admin"])
    first = admin.put_skill("refunds", ("SKILL.md", instructions(body="OLD").encode()))
    admin.create_agent({"name": "helper", "skills": ["refunds"]})
    admin.release_agent("helper")
    under_way = Run(stack)
    second = admin.put_skill("refunds", ("any.zip", zipped(("SKILL.md", instructions(body="NEW")), ("a/b", ""))))
    before_release = Run(stack)
    admin.release_agent("helper", active_runs="finish")
    assert first["digest"] != second["digest"]
    assert (admin.get_skill("refunds"), second["files"]) == (second, ["SKILL.md", "a/b"])
    assert [each["digest"] for each in admin.list_skills()["items"]] == [second["digest"]]
    admin.delete_skill("refunds")
    replaced.set()

    outputs = [run.ended()["output"] for run in (under_way, before_release, Run(stack))]

    assert [re.search("OLD|NEW", output)[0] for output in outputs] == ["OLD", "OLD", "NEW"]
    with pytest.raises(ApiError, match="there is no skill 'refunds'"):
        admin.release_agent("helper")


def test_only_an_admin_manages_skills_and_a_bad_upload_replaces_nothing(start_stack):
    stack = start_stack()
    admin, user, file = stack.client("root", roles=["admin"]), stack.client(), ("SKILL.md", instructions().encode())
    kept = admin.put_skill("refunds", file)

    for status, request, *arguments in [
        (403, user.put_skill, "refunds", file),
        (403, user.get_skill, "refunds"),
        (403, user.delete_skill, "refunds"),
        (403, user.list_skills),
        (422, admin.put_skill, "refunds", ("SKILL.md", b"no header")),
        (422, admin.put_skill, "other", file),
        (404, admin.delete_skill, "other"),
    ]:
        with pytest.raises(ApiError) as raised:
            request(*arguments)
        assert raised.value.status == status
    assert admin.get_skill("refunds") == kept


def test_a_script_gets_its_roles_skills_read_only(start_stack, tmp_path):
    ensure_bubblewrap()
    write_skill(tmp_path / "skills", "refunds", {"scripts/hello": "#!/bin/sh\necho hello"})
    write_skill(tmp_path / "skills", "unlisted")
    app = App()
    app.skills(tmp_path / "skills")
    app_with(app=app, skills=["refunds"], tools=["run_script"], timeouts={"tool_seconds": 60})
    command = "ls -A /skills; /skills/refunds/scripts/hello; echo > /skills/refunds/SKILL.md"
    stack = start_stack(app, [call("run_script", {"command": command}), "done"])

    Run(stack).ended()

    result = json.loads(*stack.model.requests[1].tool_results)
    assert (result["exit_code"], result["stdout"]) == (1, "refunds\nhello\n")
    assert "Read-only file system" in result["stderr"]


def test_a_skill_is_the_same_from_a_folder_and_from_any_zip_of_it(tmp_path):
    write_skill(tmp_path, "refunds", {"a/b.md": "b", ".env": "KEY=1", "a/__pycache__/b.pyc": ""})
    zips = [
        zipped(TOP, ("a/", ""), ("a/b.md", "b")),
        zipped(("./SKILL.md", TOP[1]), ("a\\b.md", "b")),
        zipped(("refunds/SKILL.md", TOP[1]), ("refunds/a/b.md", "b"), ("__MACOSX/refunds/._SKILL.md", "")),
    ]

    [skill] = load_skills(tmp_path)

    assert sorted(skill.files) == ["SKILL.md", "a/b.md"]
    assert [*load_skills(tmp_path / "refunds"), *(uploaded_skill("refunds", each) for each in zips)] == [skill] * 4


def test_a_header_may_have_windows_line_ends_folded_text_and_other_fields():
    text = "\ufeff---\nname: 2024\ndescription: >\n  One --- two\n\n  three\nmetadata:\n  v: 1\nx-own: y\n---\n---\n"

    assert uploaded_skill("2024", text.replace("\n", "\r\n").encode()).description == "One --- two three"


BAD_UPLOADS = {
    "between two lines of `---`": b"---\nname: refunds\ndescription: d\n",
    "must begin with": b"# Title\n---\nname: refunds\ndescription: d\n---\n",
    "not YAML at line 3": b"---\nname: refunds\ndescription: Use when: asked\n---\n",
    "is not YAML": b"---\nname: " + b"[" * 2000 + b"\n---\n",
    "description: give it as text": b"---\nname: refunds\ndescription: [a]\n---\n",
    "1 to 1,024 characters": b"---\nname: refunds\ndescription: " + b"x" * 1025 + b"\n---\n",
    "lower-case": instructions("Refunds").encode(),
    "single hyphens": instructions("re--funds").encode(),
    "Make them the same": instructions("other").encode(),
    "not UTF-8": instructions().encode("utf-16"),
    "no SKILL.md": zipped(("README.md", "")),
    "'../x': it leaves": zipped(TOP, ("../x", "")),
    "'/x': it leaves": zipped(TOP, ("/x", "")),
    "'C:/x': it leaves": zipped(TOP, ("C:\\x", "")),
    "'../SKILL.md': it leaves": zipped(("../SKILL.md", TOP[1])),
    "it is a link": zipped(TOP, link("x")),
    "twice": zipped(TOP, TOP),
    "both a file and a folder": zipped(TOP, ("a", ""), ("a/b", "")),
    "20 MB unpacked": zipped(TOP, ("zeros", bytes(MAX_BYTES))),
    "1,000 files": zipped(TOP, *((str(number), "") for number in range(MAX_FILES))),
    "damaged": zipped(TOP)[:-30],
}


@pytest.mark.parametrize("cause", BAD_UPLOADS)
def test_a_bad_upload_is_refused_with_its_cause(cause):
    with pytest.raises(StanchionError, match=re.escape(cause)):
        uploaded_skill("refunds", BAD_UPLOADS[cause])


def test_a_bad_folder_is_refused_with_its_cause(tmp_path):
    with pytest.raises(StanchionError, match="No such file"):
        App().skills(tmp_path / "absent")
    with pytest.raises(StanchionError, match=r"has a SKILL\.md"):
        App().skills(tmp_path)
    write_skill(tmp_path, "refunds")
    (tmp_path / "private").touch()
    (tmp_path / "refunds" / "notes").symlink_to(tmp_path / "private")
    with pytest.raises(StanchionError, match="notes is a link"):
        App().skills(tmp_path)


def test_the_guides_examples_run(start_stack, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "skills.md").read_text()
    [skill], (declaring, uploading) = (
        re.findall(f"```{kind}\n(.*?)```", guide, re.DOTALL) for kind in ("markdown", "python")
    )
    write_skill(tmp_path / "skills", "refunds", {"SKILL.md": skill})
    monkeypatch.chdir(tmp_path)
    example = {}

    exec(declaring, example)
    stack = start_stack(example["app"], [read("refunds"), "done"])
    Run(stack, agent="support").ended()
    exec(uploading, {"client": stack.client("root", roles=["admin"])})

    assert stack.model.requests[1].tool_results == [skill]
    assert stack.client().create_conversation("billing")["agent"] == "billing"
