"""The engines' tuned constants, each with its reason."""

# Array sizes
LEAST_ROOM = 64  # small inputs all get arrays of this size, so that they share one compiled program
ROOM_DEVIATIONS = 4  # a batch outgrows the mean load plus this many deviations once in some 30,000
LEAST_STAGES = 32  # more than the height of almost any sentence
LEAST_BUFFER = 2**18  # numbers in the network engine's buffer, for the same reason as LEAST_ROOM

# Batches
STACK_TOKENS, STACK_BATCHES = 2**20, 256  # one call runs at most this much, so that Ctrl-C is heard
PART_BYTES = 2**29  # a batch that needs more is evaluated in parts, one after another
RESIDENT_SHARE = 0.25  # of memory; a larger data set streams to the device, one stack at a time
READING_TOKENS = 4096  # in a batch that is only evaluated; larger ones leave the processor's cache
RARE_WORD_CHANCE = 0.5  # that a word which occurs once is read as the unknown token in training

# Forests
SMALL_NODE = 16  # numbers; up to here a whole step is best as one kernel
MIXED_WORK = 2**13  # multiply-adds of all tensors, up to which a step may mix them
CHUNK_PRODUCTS = 2**19, 2**27  # held at once for the tensors' gradient, on a CPU and on a GPU
LEAST_LANES = 8  # one vector register
LANE_WORK = 1000  # multiply-adds that take as long as fetching and storing one merge's nodes
CPU_STEP_WORK, GPU_STEP_WORK = 5e3, 2e8  # multiply-adds that take as long as starting a step's kernels

# Convolutions
FEW_SITES = 8  # left to the general engine, or twice as many where a window takes over COSTLY_WINDOW work
COSTLY_WINDOW = 1e6
CHUNK_NUMBERS = 2**24  # windows that hold more together are evaluated in chunks, one after another

# Networks
STEP_ENTRIES = 8192  # a step moves about this many numbers, unless one product is larger
# One more class of product costs compiling, so it must save so much work for each example, plus this share.
CLASS_WORK, CLASS_SHARE = 2000, 0.15
ORDER_SEARCHES = (-1, 1), (3e6, 4), (2e7, 16)  # a network with more multiply-adds gets so many trials
BLOCK_BOXES = 2**15  # planned together; their arrays stay in the processor's cache
FEW_EXAMPLES = 8  # up to here products run in standard classes, so that predicting seldom compiles
