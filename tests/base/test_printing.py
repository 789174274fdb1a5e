"""The tables that the summaries print."""

from fastcommittee._base.printing import column_widths, html_table, text_table


def test_columns_line_up():
    lines = [["name", "n"], ["é", "100"]]
    assert text_table(lines) == "name  n\né     100"
    assert text_table(lines, align_right=True) == "name    n\né     100"
    widths = column_widths([*lines, ["longer", ""]])
    assert text_table(lines, widths=widths) == "name    n\né       100"


def test_the_users_text_stays_text():
    lines = [["a\nb", "<i>"], ["\x1b[2J", "&"]]
    assert text_table(lines).splitlines() == [r"'a\nb'     <i>", r"'\x1b[2J'  &"]
    page = html_table(lines, caption="</table>")
    assert page.startswith("<table><caption>&lt;/table&gt;</caption><tr><th>")
    assert "<th>&lt;i&gt;</th>" in page
    assert "<td>&amp;</td>" in page
    assert "\x1b" not in page
