version: "2.0"
name: greetings
actions:
  greet:
    input: [whom]
    base: std.echo
    base-input: {output: Grüß dich <% $.whom %>}
workflows:
  welcome:
    input: [{whom: world}]
    tasks:
      greet: {action: greet whom=<% $.whom %>}
  with_a_part:
    tasks:
      part: {workflow: welcome}
  with_checks:
    input: [whom]
    tasks:
      check:
        action: std.noop
        on-success: [fail: <% $.whom != "Ada" or env().mood != "fine" %>]
  without_end:
    tasks:
      rest: {action: std.async_noop}
