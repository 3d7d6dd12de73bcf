"""A progress bar shows only where somebody watches."""

import importlib

from explorer import progress


def test_a_script_that_has_imported_the_kernel_prints_no_bar(monkeypatch, capsys):
    importlib.import_module("ipykernel")
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    with progress.progress("Working", "step") as advance:
        advance()
    assert capsys.readouterr() == ("", "")
