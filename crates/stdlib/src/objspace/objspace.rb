# The sizes of the current heap's objects, what they refer to, and where they were allocated.
module ObjectSpace
  module_function

  def memsize_of(object) = Primitive.memory_of(object)
  def memsize_of_all(kind = nil) = Primitive.objects_of(kind || BasicObject).sum { |object| Primitive.memory_of(object) }

  def count_objects_size(sizes = {})
    Primitive.tally_by_type(sizes) { |object| Primitive.memory_of(object) }.then { |total| sizes.update(TOTAL: total) }
  end

  def reachable_objects_from(object) = Primitive.references_of(object)&.unshift(Primitive.class_of(object))

  def trace_object_allocations
    raise LocalJumpError, "no block given (yield)" unless block_given?

    begin
      Primitive.nest_allocation_tracing(1)
      yield
    ensure
      Primitive.nest_allocation_tracing(-1)
    end
  end

  def trace_object_allocations_start = Primitive.nest_allocation_tracing(1)
  def trace_object_allocations_stop = Primitive.nest_allocation_tracing(-1)
  def trace_object_allocations_clear = Primitive.forget_allocations
  def allocation_sourcefile(object) = Primitive.allocation_site(object)&.at(0)
  def allocation_sourceline(object) = Primitive.allocation_site(object)&.at(1)
  def allocation_class_path(object) = Primitive.allocation_site(object)&.at(2)
  def allocation_method_id(object) = Primitive.allocation_site(object)&.at(3)&.to_sym
  def allocation_generation(object) = Primitive.allocation_site(object)&.at(4)

  def dump(object, output: :string)
    Primitive.dump_to(output, "rubyobj") { |sink| sink << Primitive.dump_object(object) }
  end

  # Shapes are not part of a heap here, so there are none to leave out.
  def dump_all(output: :file, full: false, since: nil, shapes: true)
    raise ArgumentError, "full: is not supported, since free cells are not listed" if full

    Primitive.dump_to(output, "rubyheap") do |sink|
      objects = Primitive.objects_of(BasicObject)
      objects.select! { |object| Primitive.allocation_site(object)&.at(4)&.>=(since) } if since
      objects.each { |object| sink << Primitive.dump_object(object) }
    end
  end
end

class << Primitive
  def nest_allocation_tracing(step)
    # A thread's variable, since a new heap does not inherit that, and starts with tracing off.
    depth = [(ivar(Thread.main, :allocation_tracers) || 0) + step, 0].max
    set_ivar(Thread.main, :allocation_tracers, depth)
    trace_allocations(depth > 0)
  end

  def dump_to(output, prefix)
    sink = case output
           when :string then +""
           when :stdout then STDOUT
           when IO then output
           when :file, nil then require("tempfile").then { Tempfile.create([prefix, ".json"]) }
           else raise ArgumentError, "wrong output option: #{output.inspect}"
           end
    yield sink
    sink.flush if IO === sink
    sink unless :stdout == output
  end

  def dump_object(object)
    return dump_immediate(object) unless cell_address(object)

    fields = { address: dump_address(object), type: type_of_object(object).name.delete_prefix("T_"), class: dump_address(class_of(object)) }
    fields.update(dump_details(object))
    references = references_of(object)
    fields[:references] = references.map { |other| dump_address(other) } unless references.empty?
    path, line, _, method, generation = allocation_site(object)
    fields.update(file: path, line:, method:, generation:, memsize: memory_of(object))
    "{#{fields.compact.map { |name, value| "\"#{name}\":#{dump_json(value)}" }.join(", ")}}\n"
  end

  def dump_immediate(object)
    case object
    when nil then "null"
    when Symbol then "{\"type\":\"SYMBOL\", \"value\":#{dump_json(object.name)}}"
    else object.to_s
    end
  end

  def dump_address(object) = "0x#{cell_address(object).to_s(16)}"

  # A program's own class may have redefined any of these methods.
  def dump_details(object)
    ask = ->(kind, name) { kind.instance_method(name).bind_call(object) }
    case object
    when String then String.new(object).then { |text| { bytesize: text.bytesize, value: (text if text.ascii_only?), encoding: text.encoding.name } }
    when Array then { length: ask[Array, :size] }
    when Hash then { size: ask[Hash, :size] }
    when Module then { name: ask[Module, :name] }
    when Float then { value: object.to_s }
    else { ivars: ask[Kernel, :instance_variables].size }
    end
  end

  def dump_json(value)
    case value
    when Array then "[#{value.map { |item| dump_json(item) }.join(", ")}]"
    when String then "\"#{value.scrub.gsub(/["\\\x00-\x1f]/) { |char| format("\\u%04x", char.ord) }}\""
    else value.to_s
    end
  end
end
