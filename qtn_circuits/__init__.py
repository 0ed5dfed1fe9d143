"""Gates, ansätze, schemes, semantics and export to hardware. This package knows nothing of text.

Names load on first use, so that importing it does not wait for JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
