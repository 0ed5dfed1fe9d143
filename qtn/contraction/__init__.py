"""The engines that turn box tensors into root states.

Each fast engine has a planner, which runs NumPy on the host, and a pure JAX function that follows its plans.

    forest       trees of merges: PTN, TTN, STN
    convolution  layers of filters and merges: CTN, CTNS
    network      any scheme, with its schedule as data: SCTN, DisCoCat, users' own
    general      any one network, compiled whole
"""
