import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file. Text is given with ` / ` between its lines; bytes are written as they are."""

    def written(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode(encoding)
        path.write_bytes(content)
        return str(path)

    return written
