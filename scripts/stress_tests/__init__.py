"""The long tests behind `scripts/stress`. docs/reliability.md says what each one shows."""
