"""Where nnexp's own YAML files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
CONF = _ROOT / "conf"
EXPERIMENTS = _ROOT / "experiments"
