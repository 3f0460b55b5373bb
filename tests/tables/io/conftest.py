import pytest

import phenotree as pt


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pt.read_table(tmp_path / name, **options)

    return read
