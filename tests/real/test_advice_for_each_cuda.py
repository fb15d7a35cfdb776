"""All the code that advice can print, against the headers of the release that it is for."""

import pytest
from real import RELEASES, includes
from snippets import COMPILERS, assert_compile


@pytest.mark.parametrize("dialect", COMPILERS)
@pytest.mark.parametrize("release", RELEASES)
def test_all_code_compiles(release, dialect):
    assert_compile(dialect, int(release.split(".")[0]), includes(release))
