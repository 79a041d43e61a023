from stanchion.testing import call
from tests.support.guides import Guide


def test_the_flows_guide_works_as_it_says(start_stack, monkeypatch, capsys):
    def script(request):
        if "write_file" not in request.tool_names:
            return f"On {request.user_texts[0]}."
        match request.tool_results:
            case []:
                return call("read_file", {"path": "draft.md"})
            case ["teh text"]:
                return call("write_file", {"path": "draft.md", "content": "the text"})
        return "OK" if request.tool_results == ["the text"] else "Changed."

    guide = Guide("flows.md").run(until="Publish and run")
    stack = start_stack(guide["app"], script)
    monkeypatch.setenv("STANCHION_URL", stack.url)
    monkeypatch.setenv("STANCHION_TOKEN", stack.token())

    guide.run()
    polished = stack.client().start_flow("polish", {"text": "teh text"})["run_id"]

    steps = [f"{visit} succeeded" for visit in ("1 split", "2 study", "2 study", "3 merge")]
    assert capsys.readouterr().out.splitlines() == ["On steel prices.", "On steel suppliers.", *steps]
    assert stack.client().get_run(polished, wait=60)["output"] == "the text"
    assert [visit["node"] for visit in stack.client().get_graph(polished)["visits"]] == ["save", "edit", "edit", "read"]
