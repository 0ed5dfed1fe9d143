"""The place of each box on two one-qubit wires, on which its native gates and so its noise depend.

In "a (b c)", the lower merge has the place (2, False): both its inputs are words, and it is not the last box.
The root has the place (1, True). See `qtn_circuits.noise`.
"""

import numpy as np
from jaxtyping import Int

from qtn_circuits.noise import place_number

from .layout import Forest, Layout, Networks, offsets


def with_places(layout: Layout) -> Layout:
    """The layout of a forest or of networks, with each box listed once for each place in which it occurs."""
    structure = layout.structure
    if isinstance(structure, Forest):
        firsts = np.repeat(offsets(structure.counts), layout.circuits)
        last = np.zeros(len(structure.boxes), bool)
        last[(firsts + structure.roots)[structure.roots >= 0]] = True
        numbers, places = structure.boxes, place_number((structure.children < 0).sum(1), last)
    else:
        assert isinstance(structure, Networks)
        inner = layout.inner_boxes()
        numbers, places = structure.places[inner], _places(layout, structure)[inner]
    layout, places = layout.refined(numbers, places)
    return layout._replace(variants=places)


def _places(layout: Layout, networks: Networks) -> Int[np.ndarray, " boxes"]:
    """The number of each box's place, or -1 if it does not take two wires."""
    n_boxes = len(networks.legs)
    owners = np.arange(n_boxes).repeat(networks.legs)  # of each leg
    inputs = np.array([type_.inputs for type_ in layout.types.values()])[networks.tables]
    givers, takers = owners[np.sort(networks.wires, axis=0)]
    is_word = (inputs == 0) & (networks.legs == 1)
    words = np.bincount(takers[is_word[givers]], minlength=n_boxes)
    last = np.bincount(owners[networks.outputs.ravel()], minlength=n_boxes) == networks.legs - inputs
    return np.where(inputs == 2, place_number(words, last), -1)
