"""Where the checkout and the corpora are."""

import os
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("RECOGNIZER_SHARED", ROOT.parent / "shared"))
CORPORA = SHARED / "corpora"
