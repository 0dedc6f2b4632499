"""The private part of Pacenote. Any name in here may change in any release."""
