class Set
  include Enumerable

  # Subclasses of Set are shown as they were before it joined the core, unless they descend from this.
  class CoreSet < Set
  end

  def self.[](*members) = new(members)

  def initialize(source = nil)
    Primitive.check_frozen(self)
    return if nil == source

    block_given? ? Primitive.set_each_in(source) { |item| add(yield(item)) } : Primitive.set_add_all(self, source)
  end

  def initialize_copy(other)
    Primitive.check_frozen(self)

    @table = Primitive.hash_copy(Primitive.set_table(other))
    self
  end

  def each(&block)
    return Primitive.enumerator(self, :each) { size } unless block_given?

    Primitive.hash_each_part(Primitive.set_table(self), 1, &block)
    self
  end

  def to_a = Primitive.set_table(self).keys
  def join(separator = nil) = Primitive.set_table(self).keys.join(separator)
  def compare_by_identity? = Primitive.set_table(self).compare_by_identity?
  def hash = Primitive.hash_parts(self, [Primitive.set_table(self)])

  def to_set(*arguments, &block)
    arguments.empty? && !block && Primitive.identical?(Primitive.class_of(self), Set) ? self : super
  end

  def ==(other) = Set === other && Primitive.set_table(self) == Primitive.set_table(other)
  alias eql? ==

  def subset?(other) = Primitive.set_within?(self, other, false)
  alias <= subset?
  def proper_subset?(other) = Primitive.set_within?(self, other, true)
  alias < proper_subset?
  def superset?(other) = Primitive.set_within?(other, self, false)
  alias >= superset?
  def proper_superset?(other) = Primitive.set_within?(other, self, true)
  alias > proper_superset?

  def <=>(other)
    return unless Set === other

    order = size <=> other.size
    order if order > 0 ? Primitive.set_within?(other, self, false) : Primitive.set_within?(self, other, false)
  end

  def disjoint?(other) = !intersect?(other)

  def |(other) = Primitive.set_add_all(dup, other)
  alias + |
  alias union |

  def -(other) = dup.subtract(other)
  alias difference -

  def merge(*sources, **nil)
    Primitive.set_check_settled(self, "cannot add to set during iteration")
    sources.each { |source| Primitive.set_add_all(self, source) }
    self
  end

  def replace(source)
    Primitive.set_check_settled(self, "cannot replace set during iteration")
    if Set === source
      @table = Primitive.hash_copy(Primitive.set_table(source))
    else
      table = Primitive.hash_empty_like(Primitive.set_table(self))
      Primitive.set_each_in(source) { |item| table[item] = true }
      @table = table
    end
    self
  end

  def clear
    Primitive.check_frozen(self)
    Primitive.set_table(self).clear
    self
  end

  def compare_by_identity
    return self if compare_by_identity?

    Primitive.set_check_settled(self, "compare_by_identity during iteration")
    Primitive.set_table(self).compare_by_identity
    self
  end

  def reset
    Primitive.set_check_settled(self, "reset during iteration")
    Primitive.set_table(self).rehash
    self
  end

  def keep_if(&block)
    block_given? ? Primitive.set_filter(self, true, &block) : Primitive.enumerator(self, :keep_if) { size }
  end

  def delete_if(&block)
    block_given? ? Primitive.set_filter(self, false, &block) : Primitive.enumerator(self, :delete_if) { size }
  end

  def select!(&block)
    return Primitive.enumerator(self, :select!) { size } unless block_given?

    self if size != Primitive.set_filter(self, true, &block).size
  end
  alias filter! select!

  def reject!(&block)
    return Primitive.enumerator(self, :reject!) { size } unless block_given?

    self if size != Primitive.set_filter(self, false, &block).size
  end

  def collect!
    return Primitive.enumerator(self, :collect!) { size } unless block_given?

    Primitive.check_frozen(self)
    mapped = Primitive.allocate(Set)
    each { |item| Primitive.set_add(mapped, yield(item)) }
    replace(mapped)
  end
  alias map! collect!

  def flatten = Primitive.set_flatten_into(Primitive.allocate(Primitive.class_of(self)), self)
  def flatten! = (replace(flatten) if any?(Set))

  def classify
    return Primitive.enumerator(self, :classify) { size } unless block_given?

    groups = {}
    each { |item| Primitive.set_add(groups[yield(item)] ||= Primitive.allocate(Primitive.class_of(self)), item) }
    groups
  end

  def divide(&block)
    return Primitive.enumerator(self, :divide) { size } unless block
    return Set.new(classify(&block).values) unless block.arity == 2

    groups = Primitive.connected_groups(to_a, &block)
    Set.new(groups.map { |group| Primitive.set_add_all(Primitive.allocate(Primitive.class_of(self)), group) })
  end

  def inspect
    name = Primitive.class_name(self)
    opening, closing = CoreSet === self || Primitive.class_of(self) == Set ? ["#{name}[", "]"] : ["#<#{name}: {", "}>"]
    Primitive.guard_recursion(:inspect, self) do |recursive|
      parts = recursive ? ["..."] : Primitive.set_table(self).keys.map! { |item| Primitive.inspect(item) }
      Primitive.enclose(opening, parts, closing)
    end
  end
  alias to_s inspect
end

module Enumerable
  def to_set(*arguments, &block)
    return Set.new(self, &block) if arguments.empty?

    Primitive.warn_deprecated("passing arguments to Enumerable#to_set is deprecated")
    arguments.shift.new(self, *arguments, &block)
  end
end

class << Primitive
  def set_each_in(source, &block)
    return source.each(&block) if Primitive.single_valued?(source)
    return source.each_entry { |item| yield item } if Primitive.responds_to?(source, :each_entry)
    return source.each { |item| yield item } if Primitive.responds_to?(source, :each)

    raise ArgumentError, "value must be enumerable"
  end

  def set_list(source)
    items = []
    set_each_in(source) { |item| items << item }
    items
  end

  def set_meets?(set, source)
    raise ArgumentError, "value must be enumerable" unless Enumerable === source

    source.any? { |item| set.include?(item) }
  end

  def set_add_each(set, source)
    set_each_in(source) { |item| set.add(item) }
    set
  end

  def set_check_settled(set, message)
    Primitive.check_frozen(set)
    raise message if Primitive.hash_iterating?(Primitive.set_table(set))
  end

  def set_within?(inner, outer, strictly)
    raise ArgumentError, "value must be a set" unless Set === inner && Set === outer

    Primitive.hash_contained?(Primitive.set_table(inner), Primitive.set_table(outer), strictly)
  end

  def set_filter(set, wanted)
    Primitive.check_frozen(set)
    hash_filter(Primitive.set_table(set), wanted) { |item, _present| yield item }
    set
  end

  def set_flatten_into(flat, set)
    Primitive.guard_recursion(:flatten, set) do |recursive|
      raise ArgumentError, "tried to flatten recursive Set" if recursive

      set.each { |item| Set === item ? set_flatten_into(flat, item) : Primitive.set_add(flat, item) }
    end
    flat
  end

  # The strongly connected components of the graph whose edges the block names, by Kosaraju's method.
  def connected_groups(items)
    nodes = items.each_index.to_a
    successors = nodes.map { |from| nodes.select { |to| from != to && yield(items[from], items[to]) } }
    predecessors = nodes.map { [] }
    successors.each_with_index { |targets, from| targets.each { |to| predecessors[to] << from } }
    seen = []
    finished = nodes.flat_map { |node| depth_first(node, successors, seen) }
    seen = []
    groups = finished.reverse.map { |node| depth_first(node, predecessors, seen).sort }
    groups.reject(&:empty?).sort.map { |group| items.values_at(*group) }
  end

  # The nodes not yet `seen` that `start` leads to, in the order that they finish. Uses up `edges`.
  def depth_first(start, edges, seen)
    finished = []
    path = seen[start] ? [] : [start]
    until path.empty?
      seen[path.last] = true
      node = edges[path.last].shift
      node ? (path << node unless seen[node]) : finished << path.pop
    end
    finished
  end
end
