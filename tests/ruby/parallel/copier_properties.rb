# Random graphs of objects, with cycles and shared parts, cross heaps in each way that there is.
require_relative "../check"

Pair = Struct.new(:left, :right)
class Box; end
class Text < String; end

def leaf(random)
  [nil, true, :é, random.rand(-9..9), (2**62) - random.rand(2), -(2**70), 1.5, 1e300, -0.0, Rational(1, 3), 1...9, Box, Time.at(1, 5, :nsec).utc,
   /é+/i, "é" * random.rand(40), random.bytes(3), "a".encode("UTF-16LE"), Text.new("t")].sample(random:)
end

def graph(random)
  nodes = Array.new(random.rand(1..25)) { [[], {}, {}.compare_by_identity, Pair.new, Box.new].sample(random:) }
  parts = nodes + Array.new(nodes.size) { leaf(random) }
  (nodes.size * 4).times do |number|
    part = parts.sample(random:)
    case node = nodes.sample(random:)
    when Array then node << part
    when Hash then number % 9 == 0 ? node.default = part : node[node.compare_by_identity? ? parts.sample(random:) : leaf(random)] = part
    when Pair then node[number % 2] = part
    else node.instance_variable_set(:"@v#{number % 12}", part)
    end
  end
  parts.each { it.freeze if !(Class === it) && random.rand(4) == 0 }
  nodes
end

# All that a copy must keep, as plain data. An object that was met before is its number.
def outline(value, seen = {}.compare_by_identity)
  return [value.class, value.inspect] if [Numeric, Symbol, Module, nil, true].any? { it === value }
  return seen[value] if seen.key?(value)

  seen[value] = seen.size
  contents = case value
             when Array, Pair then value.to_a
             when Hash then [value.default, value.compare_by_identity? || nil, *value.flatten, *value.keys.map { value.key?(it) || nil }]
             when Box then value.instance_variables.flat_map { [it, value.instance_variable_get(it)] }
             else return [value.class, value.frozen?, value.inspect, (value.encoding.name if String === value)]
             end
  [value.class, value.frozen?, contents.map { outline(it, seen) }]
end

GRAPHS = (1..(GC.stress ? 3 : 100)).map { |seed| graph(Random.new(seed)) }

GRAPHS.each.with_index(1) do |original, seed|
  expected = outline(original)

  check "a message keeps the whole graph, and shares no part of it (seed #{seed})" do
    copy = (Channel.new(1) << original).receive
    assert_equal expected, outline(copy)
    assert copy.zip(original).none? { |mine, theirs| mine.equal?(theirs) }
  end

  check "an argument and a result keep the whole graph (seed #{seed})" do
    seen_there, returned = Thread::Isolated.new(original) { |copy| [outline(copy), copy] }.value
    assert_equal [expected, expected], [seen_there, outline(returned)]
  end

  check "a new heap's constant keeps the whole graph (seed #{seed})" do
    assert_equal expected, Thread::Isolated.new(seed - 1) { |index| outline(GRAPHS[index]) }.value
  end
end
