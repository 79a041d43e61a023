import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageOps

from evals.ocr.scores import f1
from evals.ocr.wear import worn
from stanchion.documents import ocr
from tests.documents.files import read_whole
from tests.documents.pictures import FONT, MARGIN, printed, saved

LINES = ["The total due is 4,200.00 EUR.", "Please pay by 7 April 2027."]


def lines_of(picture):
    return [fragment.text for fragment in ocr.recognise(picture).fragments]


@pytest.mark.parametrize("angle", [0, 4, 90, 183, 270])
def test_a_turned_or_skewed_page_is_read_and_its_boxes_cover_its_ink(angle):
    picture = printed(*LINES, width=700).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")

    reading = read_whole("scan.png", saved(picture, "PNG"))

    assert " ".join(passage.text for passage in reading.passages) == " ".join(LINES)
    assert all(passage.ocr for passage in reading.passages)
    assert reading.warnings == []
    boxes = [box for passage in reading.passages for box in passage.boxes]
    covered = (
        min(box.left for box in boxes) * picture.width,
        min(box.top for box in boxes) * picture.height,
        max(box.right for box in boxes) * picture.width,
        max(box.bottom for box in boxes) * picture.height,
    )
    assert covered == pytest.approx(ImageOps.invert(picture).getbbox(), abs=10)


def test_chinese_is_read_and_its_square_characters_are_not_taken_for_boxes():
    with Image.open(Path(__file__).parent / "scans" / "chinese.png") as picture:
        lines = lines_of(picture.convert("L").rotate(90, expand=True))

    assert " ".join(lines) == "合同总价为人民币48,000元。 货物因故退回，由中国出口商承担。 [ ] 同意 [x] 不同意"


@pytest.mark.parametrize("ground", [255, 210], ids=["white", "tinted"])
def test_a_box_reads_as_ticked_or_not_though_the_tick_crosses_its_edge(ground):
    form = printed("       Claim approved", "       Claim rejected")
    pen = ImageDraw.Draw(form)
    pen.rectangle((30, 34, 56, 60), fill=ground, outline=0, width=2)
    pen.rectangle((30, 84, 56, 110), fill=ground, outline=0, width=2)
    pen.line([(35, 95), (43, 105), (63, 76)], fill=0, width=3)

    assert lines_of(form) == ["[ ] Claim approved", "[x] Claim rejected"]


@pytest.mark.parametrize(("is_chosen", "marks"), [(True, ["[ ]", "[x]"]), (False, [])])
def test_rings_read_as_buttons_where_one_is_chosen(is_chosen, marks):
    form = printed("       Claim approved", "       Claim rejected", "Plan O © Acme")
    pen = ImageDraw.Draw(form)
    pen.ellipse((30, 34, 56, 60), outline=0, width=2)
    pen.ellipse((30, 84, 56, 110), outline=0, width=2)
    if is_chosen:
        pen.ellipse((37, 91, 49, 103), fill=0)

    assert [line[:3] for line in lines_of(form) if "[" in line] == marks


def test_a_screenshot_with_tiny_letters_is_not_legible():
    picture = Image.new("L", (234, 54), "white")
    lines = ["Invoice 10386 is due on 28.06.2027", "Total 3,865.90 EUR, VAT 618.55", "IBAN DE89 3704 0044 0532 0130"]
    for row, line in enumerate(lines):
        ImageDraw.Draw(picture).text((4, 4 + 13.5 * row), line, font=FONT.font_variant(size=9))

    assert not ocr.recognise(picture).is_legible


def test_struck_words_are_left_out_with_a_warning_and_underlined_ones_stay():
    page = printed("The fee is 500 750 euros.", "It is due in sixty days.")
    start, end = (MARGIN + FONT.getlength(text) for text in ("The fee is ", "The fee is 500"))
    ImageDraw.Draw(page).line([(start, 48), (end, 48)], fill=0, width=2)
    ImageDraw.Draw(page).line([(MARGIN, 110), (300, 110)], fill=0, width=2)

    reading = read_whole("scan.png", saved(page, "PNG"))

    assert " ".join(passage.text for passage in reading.passages) == "The fee is 750 euros. It is due in sixty days."
    assert len(reading.warnings) == 1


def passages_and_warnings(page):
    reading = read_whole("scan.png", saved(page, "PNG"))
    return [each.text for each in reading.passages], [each.code for each in reading.warnings]


@pytest.mark.parametrize(("swing", "slope"), [(5, 0), (0, 0.2)], ids=["wavy", "slanting"])
def test_words_under_an_uneven_stroke_are_set_apart_with_a_warning(swing, slope):
    page = printed("The fee is 5,800 750 euros.", "Pay by giving a cheque.")
    start, end = (round(MARGIN + FONT.getlength(text)) for text in ("The fee is ", "The fee is 5,800"))
    stroke = [(x, 48 + swing * math.sin(x / 4) + slope * (x - (start + end) / 2)) for x in range(start, end)]
    ImageDraw.Draw(page).line(stroke, fill=0, width=2)
    ImageDraw.Draw(page).line([(MARGIN, 109), (330, 109)], fill=0, width=2)

    (*body, note), warnings = passages_and_warnings(page)

    assert " ".join(body) == "The fee is 750 euros. Pay by giving a cheque."
    assert (note, warnings) == ("[perhaps crossed out] 5,800", ["pen_marks"])


@pytest.mark.parametrize("degrees", [360, 325], ids=["closed", "open"])
def test_a_circled_choice_is_named_with_a_warning(degrees):
    page = printed("Claim approved:   Yes  /   No", "Signed in London.")
    start, end = (MARGIN + FONT.getlength(f"Claim approved:   Yes  /   {word}") for word in ("", "No"))
    ImageDraw.Draw(page).arc((start - 13, 25, end + 13, 70), 0, degrees, fill=0, width=2)

    passages, warnings = passages_and_warnings(page)

    assert (passages[-1], warnings) == ("[circled] No", ["pen_marks"])


@pytest.mark.parametrize("shape", ["ellipse", "rectangle"])
@pytest.mark.parametrize(("indent", "is_chosen"), [(0, True), (32, False)], ids=["choice", "bullet"])
def test_a_solid_shape_is_a_choice_if_it_lines_up_with_an_empty_one(shape, indent, is_chosen):
    form = printed("       Claim approved", " " * (7 + indent // 6) + "Claim rejected")
    draw = getattr(ImageDraw.Draw(form), shape)
    draw((30, 34, 56, 60), fill=0)
    draw((30 + indent, 84, 56 + indent, 110), outline=0, width=2)

    assert (lines_of(form) == ["[x] Claim approved", "[ ] Claim rejected"]) == is_chosen


@pytest.mark.parametrize("scale", [0.5, 0.65])
def test_letters_that_run_together_are_not_taken_for_struck_ones(scale):
    line = "The agreement between these members"

    assert lines_of(worn(printed(line, width=600), scale=scale, blur=scale * 1.5, noise=6)) == [line]


def test_a_footnote_mark_does_not_join_the_figure_before_it():
    page = printed("Less 25%, the fee is $12,500")
    end = MARGIN + FONT.getlength("Less 25%, the fee is $12,500")
    ImageDraw.Draw(page).text((end + 1, MARGIN), "3", font=FONT.font_variant(size=18))

    assert lines_of(page) == ["Less 25%, the fee is $12,500^3"]


def test_a_rule_parts_two_cells_and_is_not_read_as_a_digit():
    table = printed("Bolts  7  14.50", width=300)
    for before in ("Bolts ", "Bolts  7 "):
        x = MARGIN + FONT.getlength(before)
        ImageDraw.Draw(table).line([(x, 0), (x, table.height)], fill=0, width=2)

    assert sorted(lines_of(table)) == ["14.50", "7", "Bolts"]


@pytest.mark.parametrize("wear", [{"blur": 4}, {"blur": 12}, {"scale": 0.15}, {"blur": 2, "noise": 140}], ids=str)
def test_a_page_that_is_too_worn_to_read_is_not_legible(wear):
    assert not ocr.recognise(worn(printed(*LINES), **wear)).is_legible


@pytest.mark.parametrize("size", [(400, 500), (1, 1), (3000, 1)])
def test_a_blank_page_is_simply_empty(size):
    scan = ocr.recognise(worn(Image.new("L", size, "white"), noise=3))

    assert (scan.fragments, scan.is_legible) == ([], True)


def run_python(code):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)


def test_the_engine_prints_nothing_and_its_telemetry_is_off():
    finished = run_python(
        "import os, PIL.Image; from stanchion.documents import ocr\n"
        "ocr.recognise(PIL.Image.new('L', (64, 64))); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )

    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")


def test_an_engine_that_cannot_be_loaded_says_how_to_mend_it():
    finished = run_python("import sys; sys.modules['cv2'] = None; from stanchion.documents import ocr; ocr.describe()")

    assert "Unavailable" in finished.stderr
    assert "pip install" in finished.stderr


def test_the_score_counts_a_lost_decimal_point_but_not_order_or_case():
    assert f1("due: TOTAL 4.20", "Total due 4.20") == 1
    assert f1("Total 420", "Total 4.20") == 0.5
