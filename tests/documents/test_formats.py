from datetime import date, datetime, time

import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents.files import Formula, docx, located, paragraph, pdf, pptx, read, texts, xlsx


def test_pdf_lines_are_rejoined_and_table_rows_are_not():
    prose = [
        (72, 100, "The supplier shall deliver the pumps marked *A_1* to the site no later than"),
        (72, 113, "14 March 2027, and shall install them within two weeks."),
    ]
    rows = [("Item", "Owner", "Cost"), ("Pumps", "Ana", "1,200"), ("Valves", "Ben", "300"), ("Pipes", "Eve", "45")]
    table = [(72 + 150 * x, 100 + 14 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row)]

    assert located("a.pdf", pdf([prose, table])) == [
        ("page 1", " ".join(text for *_, text in prose)),
        ("page 2", "Item: Pumps | Owner: Ana | Cost: 1,200"),
        ("page 2", "Item: Valves | Owner: Ben | Cost: 300"),
        ("page 2", "Item: Pipes | Owner: Eve | Cost: 45"),
    ]


def test_a_pdf_in_two_columns_is_read_down_each_column():
    left = [
        f"The left column has a line about {word}" for word in ("pumps", "valves", "pipes", "seals", "tanks", "hoses")
    ]
    right = [line.replace("left", "right") for line in left]
    # Drawn across the page, line by line, so that the file's own order is the wrong one.
    page = [
        (x, 100 + 13 * y, line)
        for y, pair in enumerate(zip(left, right, strict=True))
        for x, line in zip((50, 330), pair, strict=True)
    ]

    assert " ".join(texts("a.pdf", pdf([page]))) == " ".join(left + right)


def test_a_long_pdf_is_read_to_its_last_page():
    reading = read("a.pdf", pdf([[]] * 1100 + [[(72, 300, "The end.")]]))

    assert [(passage.location, passage.text) for passage in reading.passages] == [("page 1101", "The end.")]
    assert "page 20 and 1080 more" in reading.warnings[0].message


def test_word_text_is_located_by_a_heading_in_any_language():
    styles = '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
    body = paragraph("Preface") + paragraph("Zeitplan", "berschrift1") + paragraph("Start im Mai.")

    assert located("a.docx", docx(body, styles=styles, footer=paragraph("Draft"))) == [
        ("", "Preface"),
        ("Zeitplan", "Zeitplan"),
        ("Zeitplan", "Start im Mai."),
        ("", "Draft"),
    ]


def test_word_changes_are_accepted_and_a_footnote_follows_its_paragraph():
    body = (
        '<w:p><w:r><w:t>Pay in </w:t><w:footnoteReference w:id="2"/></w:r>'
        '<w:del><w:r><w:delText>30</w:delText><w:footnoteReference w:id="3"/></w:r></w:del>'
        "<w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom><w:ins><w:r><w:t>45 days.</w:t></w:r></w:ins></w:p>"
        f"<w:sdt><w:sdtContent>{paragraph('Signed.')}</w:sdtContent></w:sdt>"
    )
    notes = "".join(f'<w:footnote w:id="{n}">{paragraph(text)}</w:footnote>' for n, text in [(2, "Net."), (3, "Old.")])

    assert texts("a.docx", docx(body, footnotes=notes)) == ["Pay in 45 days.", "Net.", "Signed."]


def test_a_word_text_box_is_read_once_after_its_paragraph():
    box = f"<w:txbxContent>{paragraph('Boxed.')}</w:txbxContent>"
    both_copies = (
        '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
        "</mc:AlternateContent>"
    )
    body = f"<w:p><w:r><w:t>Before</w:t>{both_copies}<w:t> and after.</w:t></w:r></w:p>{paragraph('Next.')}"

    assert texts("a.docx", docx(body)) == ["Before and after.", "Boxed.", "Next."]


def test_word_rows_keep_merged_cells_and_lose_deleted_rows():
    def row(*cells, properties=""):
        merged = "<w:tcPr><w:vMerge/></w:tcPr><w:p/>"
        inner = "".join(f"<w:tc>{paragraph(text) if text else merged}</w:tc>" for text in cells)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{inner}</w:tr>"

    rows = row("Phase", "Cost") + row("Build", "10") + row("Gone", "99", properties="<w:del/>") + row(None, "20")

    assert texts("a.docx", docx(f"<w:tbl>{rows}</w:tbl>")) == ["Phase: Build | Cost: 10", "Phase: Build | Cost: 20"]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (1200.0, "1200"),
        (0.1 + 0.2, "0.3"),
        (0.00001, "0.00001"),
        (1e16, "10000000000000000"),
        (0, "0"),
        (True, "TRUE"),
        ((0.075, "0.0%"), "7.5%"),
        ((0.07, "0%"), "7%"),
        ((7, '0"%"'), "7"),
        ((date(2027, 3, 14), "dd/mm/yy"), "2027-03-14"),
        ((datetime.fromisoformat("2027-03-14 09:30"), "d mmm yyyy hh:mm"), "2027-03-14 09:30:00"),
        ((time(9, 30), "hh:mm"), "09:30:00"),
        (Formula("=1+1", 2), "2"),
        (Formula("=1/0", "#DIV/0!"), "#DIV/0!"),
    ],
)
def test_a_spreadsheet_value_reads_as_a_person_would_write_it(value, written):
    content = xlsx([["Item", "Value"], ["Pumps", value]])

    assert located("a.xlsx", content) == [("Budget, row 2", f"Item: Pumps | Value: {written}")]


@pytest.mark.parametrize("far", [(1_048_575, 16_383), (999_999, 25), (5, 16_383)])
def test_a_far_away_cell_is_read_in_little_memory(far):
    rows = [[], ["Phase", "Share"], ["Build", (0.5, "0%")], ["", 2]]
    content = xlsx(rows, {far: "stray"}, merges=["A3:A4"])

    assert [(passage.location, passage.text) for passage in read("a.xlsx", content, limit=4_000_000).passages] == [
        ("Budget, row 3", "Phase: Build | Share: 50%"),
        ("Budget, row 4", "Phase: Build | Share: 2"),
        (f"Budget, row {far[0] + 1}", "stray"),
    ]


def test_slides_give_their_groups_charts_and_notes_and_name_a_blank_one():
    def finish(presentation):
        slide = presentation.slides[0]
        slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
        data = CategoryChartData()
        data.categories = ["Q1"]
        data.add_series("Sales", [12.0])
        slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
        slide.notes_slide.notes_text_frame.text = "Say this."

    content = pptx([("Plan", "One\nTwo"), ("", "")], finish)

    assert located("a.pptx", content) == [
        ("slide 1", text) for text in ("Plan", "One", "Two", "Grouped", "Q1 | Sales: 12", "Say this.")
    ]
    assert "on slide 2." in read("a.pptx", content).warnings[0].message


def test_html_gives_what_a_browser_shows():
    page = """<style>p {}</style><h1>Terms</h1><div>Pay <b>with</b>in <del>30</del> 45<br>days.<p>Net.</p>Thanks</div>
    <script>x()</script><p hidden><s>no</s></p><table><tr><th>Phase<th>Cost<tr><td rowspan=2>Build<td>10<tr><td>20"""

    assert located("a.html", page) == [
        ("Terms", text)
        for text in ("Terms", "Pay within 45 days.", "Net.", "Thanks", *(f"Phase: Build | Cost: {n}" for n in (10, 20)))
    ]


@pytest.mark.parametrize(
    ("rows", "second"),
    [
        ("<td>Pumps<td>Ana<td rowspan=2>10<tr><td>Valves<td>Ben", "Item: Valves | Owner: Ben | Cost: 10"),
        ("<td rowspan=2 colspan=2>Pumps<td>10<tr><td>20", "Item: Pumps | Cost: 20"),
    ],
    ids=["in the last column", "two columns wide"],
)
def test_an_html_cell_merged_downwards_keeps_its_columns_in_the_next_row(rows, second):
    assert texts("a.html", f"<table><tr><th>Item<th>Owner<th>Cost<tr>{rows}")[-1] == second


def test_deeply_nested_html_is_read():
    assert texts("a.html", "<div>" * 3000 + "Deep.") == ["Deep."]


def test_markdown_loses_its_marks_and_keeps_its_structure():
    source = "---\ntitle: Plan\n---\n# Dates\nWe **start**\nin [May](x).\n\n- One\n- Two\n\nA|B\n-|-\nx|1\n"

    assert located("a.md", source) == [
        ("", "title: Plan"),
        *(("Dates", text) for text in ("Dates", "We start in May.", "One", "Two", "A: x | B: 1")),
    ]


def test_wrapped_text_is_rejoined_and_separate_lines_are_not():
    wrapped = "The supplier shall deliver all of the pumps no later than\r\n14 March."
    chinese = "供应商应当在二零二七年三月十四日之前交付\n全部水泵。"

    assert located("a.txt", f"{wrapped}\nOwner: Ana\nCost: 10\n\n{chinese}") == [
        ("", text) for text in (wrapped.replace("\r\n", " "), "Owner: Ana", "Cost: 10", chinese.replace("\n", ""))
    ]


def test_json_keeps_its_keys_and_the_spelling_of_its_numbers():
    source = '{"plan": {"fee": 18.50, "tags": ["a", 1]}, "steps": [{"name": "Build", "done": false}]}'

    assert located("a.json", source) == [
        ("", "plan.fee: 18.50 | plan.tags: a, 1"),
        ("steps, row 1", "name: Build | done: false"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_read_in_the_encoding_it_was_saved_in(encoding):
    sentence = "Le coût prévu de la livraison à Genève s’élève à 1 200 €, payé dès réception."

    assert texts("a.txt", sentence.encode(encoding)) == [sentence]


@pytest.mark.parametrize(
    ("name", "value", "encoding"),
    [("Pièce", "Pompe à eau", "cp1252"), ("Gebühr", "1.200 €", "cp1252"), ("项目", "我们在三月交付的水泵", "gbk")],
)
def test_a_short_table_saved_in_a_windows_code_page_is_read(name, value, encoding):
    assert texts("a.csv", f"{name};No\n{value};3\n".encode(encoding)) == [f"{name}: {value} | No: 3"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The budget is £1200.", "cp1252"),
        ("Cost: 300 €", "cp1252"),
        ("Temp 20°C ±2", "cp1252"),
        ("Owners: 张伟, 李娜", "gbk"),
        ("Dostawca dostarczy pompy najpóźniej w marcu.", "cp1250"),
    ],
)
def test_text_is_never_misread_without_a_warning(text, encoding):
    reading = read("a.txt", text.encode(encoding))

    warned = [each.code for each in reading.warnings if "a.txt" in each.message and "UTF-8" in each.message]
    assert warned == ["uncertain_encoding"] or [each.text for each in reading.passages] == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["£5", "Temp 20°C ±2", "✅ ❌", '{"name": "Mimo 👩\u200d💻 ✅"}', "+-+ |#| ~~~ ^^ {}"])
def test_unicode_is_read_as_it_is_however_odd_it_looks(text, encoding):
    reading = read("a.txt", text.encode(encoding))

    assert ([each.text for each in reading.passages], reading.warnings) == ([text], [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The budget is 1200, and the pumps are due in March.", "utf-16-le"),
        ("Le coût prévu de la livraison à Genève s’élève à 1 200 €, payé dès réception.", "cp1252"),
        ("供应商应在三月十四日之前将水泵交付到现场。付款期限为四十五天。", "gbk"),
    ],
)
def test_an_encoding_that_is_beyond_doubt_gives_no_warning(text, encoding):
    reading = read("a.txt", text.encode(encoding))

    assert ([each.text for each in reading.passages], reading.warnings) == ([text], [])
