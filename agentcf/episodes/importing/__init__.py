"""Other tools' traces and message logs as episodes. Each format has a module that maps it to `spans.Trace`."""
