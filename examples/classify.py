"""Names what a photo shows: classify.py MODEL PHOTO"""

import sys

import ocellus

network = ocellus.Network(sys.argv[1])
(scores,) = network.run(ocellus.Image(ocellus.load_photo(sys.argv[2])))
best = int(scores.argmax())
print(best, network.labels[best] if network.labels else "")
