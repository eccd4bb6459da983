AllCops:
  DisabledByDefault: true
  NewCops: disable
  SuggestExtensions: false
  # The newest syntax that Debian's RuboCop parses.
  TargetRubyVersion: 3.2
  Exclude:
    - "target/**/*"

Lint:
  Enabled: true
  # They time what a lint would remove.
  Exclude:
    - "bench/operations/*.rb"

# `p list.map { }` and `assert list.all? { }` mean what they say, and tests are full of them.
Lint/AmbiguousBlockAssociation:
  Enabled: false

# A core class's `initialize` replaces its superclass's, as it does in CRuby.
Lint/MissingSuper:
  Enabled: false

# Keywords that a method must accept, whether or not it needs them.
Lint/UnusedMethodArgument:
  AllowUnusedKeywordArguments: true

# A parallel map's block runs elsewhere, so what ends it is worth a test.
Lint/UnreachableLoop:
  AllowedPatterns:
    - 'Rutile\.map'
