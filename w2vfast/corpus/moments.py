"""An event's moment: 16 bits that say roughly when it happened, and how it stands to the event before it."""

#: The event is its group's first. With --session-gap, a group has several lines.
STARTS_GROUP = 1
#: It has the time of the one before. Events of a group with one time are a basket.
IS_TIED = 2
#: The other bits number its period: the log's time is cut into this many of equal length.
PERIODS = 1 << 14
PERIOD_SHIFT = 2
