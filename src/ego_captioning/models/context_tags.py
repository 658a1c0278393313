"""The where, when and whom of a photo."""

# Heads and classes keep this order in every tensor and data set.
CONTEXT_CLASSES = {
    "where": ("indoor", "outdoor", "na"),
    "when": ("daytime", "night", "na"),
    "whom": ("human", "object", "na"),
}
CLASS_COUNT = 3
NOT_APPLICABLE = 2

# What the "tags as words" variant reads for each class. "na" has no words.
TAG_SYNONYMS = {
    "where": ("in indoor inside room", "out outside outdoor outdoors"),
    "when": ("day daytime sunny midday", "night nighttime midnight evening"),
    "whom": ("human person people someone", "object thing item something"),
}
