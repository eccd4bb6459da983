module ObjectSpace
  module_function

  def garbage_collect(**) = GC.start(**)

  def each_object(kind = BasicObject, &)
    return Primitive.enumerator(self, :each_object, kind) unless block_given?

    Primitive.objects_of(kind).each(&).size
  end

  def count_objects(counts = {})
    Primitive.tally_by_type(counts) { 1 }
    counts.update(TOTAL: GC.stat(:heap_available_slots), FREE: GC.stat(:heap_free_slots))
  end

  def define_finalizer(object, finalizer = (omitted = true), &block)
    finalizer = block or raise ArgumentError, "tried to create Proc object without a block" if omitted
    Primitive.check_frozen(object)
    raise ArgumentError, "wrong type argument #{Primitive.class_of(finalizer)} (should be callable)" unless finalizer.respond_to?(:call, true)

    Primitive.warn("finalizer references object to be finalized") if Primitive.identical?(Primitive.finalizer_owner(finalizer), object)
    record = Primitive.finalizer_record(object) || Primitive.set_finalizer_record(object, [Primitive.object_id_of(object)])
    known = record.drop(1).find { |other| other == finalizer } if record.size > 1
    record << finalizer unless known
    [0, known || finalizer]
  end

  def _id2ref(id)
    Primitive.warn_deprecated("ObjectSpace._id2ref is deprecated")
    id = Primitive.to_int(id)
    return id >> 1 if id.odd?

    objects = Primitive.objects_by_id(id)
    objects.key?(id) ? objects[id] : raise(RangeError, "#{id} is not the id of a live object")
  end

  def undefine_finalizer(object)
    Primitive.set_finalizer_record(object, nil)
    object
  end
end

class << Primitive
  # The name that CRuby has for such an object.
  def type_of_object(object)
    @types_of_objects ||= { T_STRING: String, T_ARRAY: Array, T_HASH: Hash, T_CLASS: Class, T_MODULE: Module, T_REGEXP: Regexp,
                            T_STRUCT: Struct, T_FLOAT: Float, T_BIGNUM: Integer, T_FILE: IO, T_MATCH: MatchData,
                            T_COMPLEX: Complex, T_RATIONAL: Rational }
    @types_of_objects.each { |name, kind| return name if is_a?(object, kind) }
    [Proc, Binding, Method, UnboundMethod, Thread, Fiber, Time].any? { |kind| is_a?(object, kind) } ? :T_DATA : :T_OBJECT
  end

  # Adds up what the block gives for each live object, by its type, and gives the total.
  def tally_by_type(sums)
    raise TypeError, "non-hash given" unless Hash === sums

    sums.transform_values! { 0 }
    objects_of(BasicObject).sum do |object|
      type = type_of_object(object)
      yield(object).tap { |amount| sums[type] = sums.fetch(type, 0) + amount }
    end
  end

  def finalizer_owner(finalizer)
    case finalizer
    when Method then finalizer.receiver
    when Proc then proc_self(finalizer)
    else finalizer
    end
  end

  # A record is an object's id, then its finalizers. Each runs in a zone that nothing can leave early,
  # and that interrupts wait for.
  def run_finalizers(record)
    finalizers = record.drop(1)
    index = -1
    run_finalizer(finalizers[index], record[0]) while (index += 1) < Primitive.array_size(finalizers)
  end

  def run_finalizer(finalizer, id)
    zone = enter_zone
    Primitive.push_guard(nil)
    finalizer.__send__(:call, id)
  rescue Exception => error # rubocop:disable Lint/RescueException
    unless $VERBOSE.nil?
      Primitive.warn("Exception in finalizer #{finalizer.inspect}")
      report_exception(error)
    end
  ensure
    Primitive.pop_guard
    enter_zone(zone)
  end

  def run_all_finalizers
    while Primitive.array_size(records = take_finalizer_records) > 0
      records.each { |record| run_finalizers(record) }
    end
  end
end

class << Primitive
  # Ids are handed out in order, so the heap is searched again only for one that is newer than the last search.
  def objects_by_id(wanted)
    return @objects_by_id if @objects_by_id && (wanted <= @id_at_search || @objects_by_id.key?(wanted))

    @id_at_search = Primitive.object_id_of(Object.new)
    objects = [nil, true, false, *Symbol.all_symbols, *Primitive.objects_of(BasicObject)]
    @objects_by_id = objects.each_with_object(ObjectSpace::WeakMap.new) do |object, known|
      id = Primitive.known_object_id(object)
      known[id] = object if id
    end
  end
end
