class << Primitive
  def c_define_struct(outer, name, members, is_replay)
    members = members.map(&:to_sym)
    existing, = c_own_constant(outer || Struct, name.to_sym) if name
    return existing if existing && is_replay
    return Struct.new(*name, *members) unless outer

    if existing
      raise TypeError, "superclass mismatch for class #{outer}::#{name}" unless Class === existing && existing < Struct
      return existing if existing.members == members

      outer.__send__(:remove_const, name)
    end
    Struct.new(*members).tap { |struct| set_constant(outer, name.to_sym, struct) }
  end

  def rutile_define_data(superclass, members)
    superclass ||= Data
    raise TypeError, "wrong argument type #{describe(superclass)} (expected Class)" unless Class === superclass

    Data.method(:define).unbind.bind_call(superclass, *members.map(&:to_sym))
  end

  def rutile_member_count(struct) = struct_members(struct).size
  def rb_struct_members(record) = (Range == record || Range === record ? %i[begin end excl] : struct_members(record).dup).freeze
  alias rb_struct_s_members rb_struct_members
  def rb_struct_size(record) = rb_struct_members(record).size
  def rb_struct_alloc(struct, items) = struct.new(*items)

  def rb_struct_getmember(record, name)
    index = struct_members(record).index(name) or raise NameError.new("'#{name}' is not a struct member", name, receiver: record)
    struct_values(record)[index]
  end

  def rb_struct_initialize(record, items)
    slots = struct_layout(record)[1]
    check_frozen(record)
    raise ArgumentError, "struct size differs" if items.size > slots.size

    slots.zip(items) { |slot, item| set_ivar(record, slot, item) }
    freeze(record) if Data === record
    nil
  end

  # To C, a Range is a Struct.
  def c_range_member(range, index) = c_range_values(range).fetch(index)

  def c_range_values(range)
    return false if Enumerator::ArithmeticSequence === range || !%i[begin end exclude_end?].all? { |name| responds_to?(range, name) }

    [range.begin, range.end, range.exclude_end?]
  end

  # Strictness 0 gives nil for a start past the end, 2 raises for that, and 1 lets both ends pass it.
  def c_span(low, high, is_exclusive, size, strictness)
    start, finish = low.nil? ? 0 : to_long(low), high.nil? ? -1 : to_long(high)
    start += size if start < 0
    finish += size if finish < 0
    finish += 1 unless is_exclusive && high
    return if start < 0 || (strictness != 1 && start > size)

    [start, [(strictness == 1 ? finish : [finish, size].min) - start, 0].max]
  end

  def c_range_span(range, size, strictness)
    ends = c_range_values(range) or return false
    c_span(*ends, size, strictness) || (raise RangeError, "#{Primitive.inspect(range)} out of range" if strictness != 0)
  end

  def c_sequence_parts(object)
    return [object.begin, object.end, object.step, object.exclude_end?] if Enumerator::ArithmeticSequence === object

    ends = c_range_values(object)
    ends && ends.insert(2, 1)
  end

  def c_sequence_span(object, size, strictness)
    low, high, step, is_exclusive = c_sequence_parts(object) || (return false)
    step = to_long(step)
    if step < 0
      high = to_long(high) + 1 if is_exclusive && high
      low, high, is_exclusive = high, low, false
    end
    must_fit = strictness == 0 && step.abs > 1
    span = c_span(low, high, is_exclusive, size, must_fit ? 1 : strictness)
    raise RangeError, "#{object.inspect} out of range" if must_fit && span&.any? { |count| count > size }

    span && [*span, step]
  end

  # The two largest offsets stand for local time and UTC.
  def c_time(seconds, nanoseconds, offset)
    time = Time.at(seconds, nanoseconds, :nsec)
    return time if offset == 0x7fff_ffff
    return time.utc if offset == 0x7fff_fffe
    raise ArgumentError, "utc_offset out of range" if offset.abs >= 86_400

    time.localtime(offset)
  end

  def rb_time_num_new(seconds, offset) = Time.at(seconds, in: offset)

  # Whole seconds, and the rest in parts of a second.
  def c_split_seconds(seconds, parts, noun)
    raise TypeError, "can't convert #{class_name(seconds)} into #{noun}" unless Numeric === seconds
    raise ArgumentError, "time interval must not be negative" if noun != "time" && seconds < 0

    exact = seconds.to_r unless Float === seconds && !seconds.finite?
    whole, nanoseconds = (Float === seconds ? (exact * 1_000_000_000).round : (exact * 1_000_000_000).floor).divmod(1_000_000_000) if exact
    raise RangeError, "#{seconds} out of Time range" unless whole && whole.bit_length < 64

    [whole, nanoseconds * parts / 1_000_000_000]
  end

  def rb_time_interval(seconds) = c_split_seconds(seconds, 1_000_000, "time interval")
  def rb_time_timespec_interval(seconds) = c_split_seconds(seconds, 1_000_000_000, "time interval")
  def rb_time_timeval(time) = Time === time ? [time.to_i, time.usec] : c_split_seconds(time, 1_000_000, "time")
  def rb_time_timespec(time) = Time === time ? [time.to_i, time.nsec] : c_split_seconds(time, 1_000_000_000, "time")

  def rb_reg_new_str(source, options) = Regexp.new(source, options)
  def rb_reg_regcomp(source) = Regexp.new(source)
  def rb_reg_quote(text) = Regexp.escape(text)
  def rb_reg_search(regexp, text, start, is_backward) = (is_backward ? text.byterindex(regexp, start) : text.byteindex(regexp, start)) || -1
  def rb_reg_nth_match(index, found) = found && found[index]
  def rb_reg_last_match(found) = found && found[0]
  def rb_reg_match_pre(found) = found&.pre_match
  def rb_reg_match_post(found) = found&.post_match
end
