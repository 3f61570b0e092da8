"""The commands. They parse, call and print, and import what they need only when they run."""
