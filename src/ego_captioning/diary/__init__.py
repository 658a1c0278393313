"""A life-log as days that can be read and searched. `diary.api.Diary` is the way in."""
