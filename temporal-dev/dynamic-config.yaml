# The same as the embedded server's. README.md gives the reasons.
history.transferProcessorMaxPollRPS:
  - value: 10000
system.enableActivityEagerExecution:
  - value: true
