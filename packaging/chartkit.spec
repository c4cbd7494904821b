# Builds dist/chartkit, or dist\chartkit.exe: pyinstaller packaging/chartkit.spec
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

analysis = Analysis(
    ["launcher.py"],
    datas=collect_data_files("chartkit"),
    hiddenimports=collect_submodules("chartkit"),
    # Optional imports of our libraries, which a developer's environment would otherwise bring in.
    excludes=["hypothesis", "mypy", "pkg_resources", "pytest", "setuptools", "tkinter"],
)
EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    analysis.binaries,
    analysis.datas,
    name="chartkit",
    console=True,  # It is also the command line, and closing the console stops the page.
    upx=False,
)
