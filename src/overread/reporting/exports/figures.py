"""Charts as SVG, PDF and PNG files, from the same specs that the page draws."""

import json
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence

from overread.reporting import theme
from overread.reporting.charts import Spec
from overread.threads import cores, thread_map

FORMATS = ("svg", "pdf", "png")
_DOTS_AN_INCH = 300
_FIGURES_A_WORKER = 12
_MOST_WORKERS = 8


def draw(spec: str, formats: Sequence[str]) -> dict[str, bytes]:
    """Draw one Vega-Lite spec, given as JSON, in each format."""
    import vl_convert

    svg = vl_convert.vegalite_to_svg(spec, config=theme.CONFIG, allowed_base_urls=[])
    makers: dict[str, Callable[[], bytes]] = {
        "svg": svg.encode,
        "pdf": lambda: vl_convert.svg_to_pdf(svg),
        "png": lambda: vl_convert.svg_to_png(svg, scale=0.75, ppi=_DOTS_AN_INCH),
    }
    return {suffix: makers[suffix]() for suffix in formats}


def _without_unseen(spec: Spec) -> Spec:
    """Drop the invisible marks that only answer the pointer; they would fill a file for nothing."""

    def seen(layer: Spec) -> bool:
        return not isinstance(mark := layer.get("mark"), dict) or mark.get("opacity") != 0

    return spec | {"layer": list(filter(seen, spec["layer"]))} if "layer" in spec else spec


def draw_all(specs: Sequence[Spec], formats: Sequence[str]) -> list[dict[str, bytes]]:
    """Draw many specs. vl-convert holds the GIL, so each core gets a process."""
    texts = [json.dumps(_without_unseen(spec)) for spec in specs]
    workers = min(cores(), _MOST_WORKERS, len(texts) // _FIGURES_A_WORKER)
    if workers < 2:
        return [draw(text, formats) for text in texts]

    def share(first: int) -> list[dict[str, bytes]]:
        # Not multiprocessing, which would run the user's script again unless it is guarded.
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((texts[first::workers], formats)),
            stdout=subprocess.PIPE,
            check=True,
        )
        return list(pickle.loads(done.stdout))

    shares = thread_map(share, range(workers))
    return [shares[place % workers][place // workers] for place in range(len(texts))]


if __name__ == "__main__":
    _specs, _formats = pickle.load(sys.stdin.buffer)
    pickle.dump([draw(spec, _formats) for spec in _specs], sys.stdout.buffer)
