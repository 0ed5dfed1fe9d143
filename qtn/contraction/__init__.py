"""The engines that turn box tensors into the states of roots.

Each has a `plan`, which reads a data set's layout once on the host, and a `run`, which is pure JAX. The
plan's arrays stay on the device, and `run` schedules each batch there from nothing but its row numbers.

    forest       trees of merges
    convolution  layers of filters and merges
    network      any scheme, with its schedule as data
    general      any one network, compiled whole
    totals       a forest, with the sum over all texts of each length, for Born machines

Every tensor is real, with a leading axis of `parts`: two for complex amplitudes, and otherwise one. The batch
axis comes last, where it vectorises.
"""
