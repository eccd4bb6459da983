# The views of a match that are built from its groups.
class MatchData
  class << self
    undef_method :new, :allocate
  end

  def names = regexp.names
  def offset(group) = [self.begin(group), self.end(group)]
  def byteoffset(group) = [bytebegin(group), byteend(group)]
  def match(group) = bytebegin(group) && Primitive.match_group(self, group)
  def match_length(group) = match(group)&.size
  def clone(freeze: nil) = freeze || (freeze.nil? && frozen?) ? dup.freeze : dup

  def dup
    copy = Primitive.match_copy(self)
    instance_variables.each { |name| copy.instance_variable_set(name, instance_variable_get(name)) }
    copy
  end

  def named_captures(symbolize_names: false)
    names.to_h { |name| [symbolize_names ? name.to_sym : name, Primitive.match_group(self, name)] }
  end

  def values_at(*groups)
    groups.flat_map do |group|
      Primitive.is_a?(group, Range) ? to_a.values_at(group) : [Primitive.match_group(self, group)]
    end
  end

  def deconstruct_keys(keys)
    return named_captures(symbolize_names: true) if keys.nil?
    unless Primitive.is_a?(keys, Array)
      raise TypeError, "wrong argument type #{Primitive.class_name(keys)} (expected Array)"
    end

    known = names
    return {} if keys.size > known.size

    keys.each_with_object({}) do |key, groups|
      unless Primitive.is_a?(key, Symbol)
        raise TypeError, "wrong argument type #{Primitive.class_name(key)} (expected Symbol)"
      end
      return groups unless known.include?(key.name)

      groups[key] = Primitive.match_group(self, key)
    end
  end

  def ==(other)
    Primitive.is_a?(other, MatchData) && string == other.string && regexp == other.regexp &&
      Primitive.match_same_spans?(self, other)
  end
  alias eql? ==

  def hash = [string, regexp, byteoffset(0)].hash

  def inspect
    labels = {}
    regexp.named_captures.each_pair { |name, groups| groups.each { |group| labels[group] = name } }
    groups = (1...size).map { |group| " #{labels[group] || group}:#{self[group].inspect}" }
    "#<MatchData #{to_s.inspect}#{groups.join}>"
  end
end
