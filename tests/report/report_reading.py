"""Reading a table of the report."""


def column(table, heading):
    headings = [text.strip() for text in table.locator("th").all_text_contents()]
    return table.locator(f"tbody td:nth-child({headings.index(heading) + 1})").all_text_contents()
