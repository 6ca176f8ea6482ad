"""The extension, in a real IPython shell."""

import pytest

import gemscopy

shells = pytest.importorskip("IPython.core.interactiveshell")


@pytest.fixture
def shell(kernels, tmp_path):
    shell = shells.InteractiveShell.instance(ipython_dir=str(tmp_path))
    shell.user_ns["x"] = kernels.arange(3, 4)
    shell.run_cell("%load_ext gemscopy", store_history=True).raise_error()
    yield shell
    shell.run_cell("%unload_ext gemscopy")
    shell.restore_sys_module_state()
    shells.InteractiveShell.clear_instance()
    assert not gemscopy.is_enabled()


def test_a_profiled_cell_shows_a_table_and_keeps_its_variables(shell):
    done = shell.run_cell(
        "%%gemscopy_profile report\ny = x.flip(0)\nz = [y.roll(i) for i in (1, 2)]", store_history=True
    )
    report = shell.user_ns["report"]
    assert done.result is report and len(shell.user_ns["z"]) == 2 and gemscopy.is_enabled()
    assert [row["line"] for row in report.to_dict()["lines"]] == ["Cell In[2]:3", "Cell In[2]:2"]
    shell.display_formatter.active_types = ["text/plain", "text/html"]
    shown, _ = shell.display_formatter.format(report)
    assert "<table>" in shown["text/html"] and ">flip" in shown["text/html"] and "flip" in shown["text/plain"]


def test_an_error_in_the_cell_is_the_cells(shell):
    assert isinstance(shell.run_cell("%%gemscopy_profile\nx.flip(7)").error_in_exec, IndexError)
    assert "got '-x'" in str(shell.run_cell("%%gemscopy_profile -x\npass").error_in_exec)
