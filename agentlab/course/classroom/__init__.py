"""What a course needs over weeks: progress, updates and marks. docs/teaching.md is the manual."""
