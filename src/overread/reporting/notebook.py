"""Results as a notebook shows them."""

from html import escape

from overread.reporting.document import page_and_sections
from overread.results.results import Results


def notebook_html(results: Results) -> str:
    """Give the summary as text, and the whole report in a frame that keeps its styles apart.

    The text stands outside the frame because viewers of saved notebooks often drop frames.
    """
    page, _ = page_and_sections([results])
    flagged = results.checks.filter(status="flagged")["message"]
    sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in results.summary)
    flags = "".join(f"<li><b>Flagged:</b> {escape(message or '')}</li>" for message in flagged[:8])
    return (
        f"<div>{sentences}<ul>{flags}</ul><details><summary>The full report</summary>"
        '<iframe title="Overread report" sandbox="allow-scripts allow-downloads" '
        'style="width:100%;height:720px;border:1px solid #d9dee4" '
        f'srcdoc="{escape(page)}"></iframe></details></div>'
    )
