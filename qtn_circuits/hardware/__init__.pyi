from .devices import Noise as Noise
from .estimate import Estimate as Estimate
from .export import Export as Export
from .export import export_programs as export_programs
from .nexus import fetch as fetch
from .plot import plot_samples as plot_samples
from .sampler import Sampler as Sampler
from .summary import Summary as Summary
