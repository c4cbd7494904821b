import platformdirs
import pytest


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    """Keeps every test here away from the user's own settings."""
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: tmp_path / "config")
    return tmp_path / "config" / "settings.json"
