"""Nothing that is shown can hide, or pass for something else."""

import subprocess
import sys
import unicodedata

import pytest
from rich.cells import cell_len

from koperta.text import StandIns, editable, one_line, visible


def test_no_character_of_the_basic_planes_can_pass_for_a_space_or_for_nothing():
    codes = (*range(0x80, 0x20000), *range(0xE0000, 0xE1000))
    known = [chr(code) for code in codes if unicodedata.category(chr(code)) != "Cn"]
    kept = [character for character in known if character in visible(f"hi {character}#")]
    assert [c for c in kept if not c.isprintable() or unicodedata.category(c)[0] == "M"] == []
    assert [c for c in kept if cell_len(c) == 0 and unicodedata.category(c) != "Sk"] == []


@pytest.mark.parametrize(
    "character", "\xa0\u2003\u202f\u3000\u2800\u3164\u115f\ufe0f\u034f\ue000\U000e0041\U000f0000"
)
def test_blanks_and_fillers_are_spelt_out_even_after_a_letter(character):
    assert visible(f"hi{character}#") == f"hi<U+{ord(character):04X}>#"


@pytest.mark.parametrize(
    "text",
    [
        "Zażółć „gęślą” – 5 €",
        "e\u0301",
        "请先运行测试",
        "हिन्दी",
        "ที่นี่",
        "\u1112\u1161\u11ab",
        "⚠\ufe0f",
    ],
)
def test_ordinary_writing_stays_as_it_is(text):
    assert visible(text) == text


def test_a_pile_of_marks_is_spelt_out_past_what_any_script_needs():
    assert visible("a" + "\u0301" * 5) == "a" + "\u0301" * 4 + "<U+0301>"


def test_one_line_does_not_turn_an_unusual_space_into_an_ordinary_one():
    assert one_line("echo  hi\xa0#\n\u2028x") == "echo hi<U+00A0># <U+2028>x"


def test_what_the_user_types_keeps_its_spaces_and_joiners():
    assert editable("a\xa0b\u200dc\r\n") == "a\xa0b\u200dc\n"


def test_everyday_text_needs_no_unicode_tables():
    code = (
        "import sys, koperta.text as t; t.visible('\\u017c \\u2714'); print('regex' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(
    "text",
    ["a\x1b[1m\0\x7f", "a\rb\r\n\tc", "a\u2028b\x85\xa0\ud800", "␛\x1b <U+00A0>\xa0 <U+003C>"],
)
def test_stand_ins_show_all_and_give_back_the_very_text(text):
    stand_ins = StandIns()
    spelt = stand_ins.spell(text)
    assert visible(spelt) == spelt.expandtabs(4)
    assert stand_ins.restore(f"{spelt} <U+0041>␇") == f"{text} <U+0041>␇"
