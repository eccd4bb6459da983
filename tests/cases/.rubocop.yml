inherit_from: ../../.rubocop.yml

# The cases do these things on purpose, to see what the runtime makes of them.
Lint/ConstantDefinitionInBlock: { Enabled: false }
Lint/DuplicateMethods: { Enabled: false }
Lint/RedundantRequireStatement: { Enabled: false }
Lint/RescueException: { Enabled: false }
Lint/ShadowingOuterLocalVariable: { Enabled: false }
Lint/UnreachableCode: { Enabled: false }
Lint/UselessTimes: { Enabled: false }
