import pytest


@pytest.fixture
def csv(tmp_path):
    def write(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write
