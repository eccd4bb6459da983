# Each of the first few gives the exception, which its caller raises.
class << Primitive
  def rb_error_frozen(what) = FrozenError.new("can't modify frozen #{what}")
  def rb_exit(status) = SystemExit.new(status, "exit")
  def rutile_raise_name_error(name, message) = NameError.new(message, name)

  def rb_readwrite_syserr_fail(awaits_writing, number, message)
    special = { Errno::EAGAIN::Errno => "EAGAIN", Errno::EINPROGRESS::Errno => "EINPROGRESS" }[number]
    wait = awaits_writing ? "WaitWritable" : "WaitReadable"
    special ? IO.const_get(special + wait).new(message) : errno_error(number, message).extend(IO.const_get(wait))
  end

  def rutile_raise_as(kind, message, detail)
    case kind
    when "fatal" then fatal_class.new(message)
    when "frozen" then FrozenError.new(message, receiver: detail)
    when "name" then NameError.new(message, detail)
    else LoadError.new(message).tap { |error| set_ivar(error, :path, detail) }
    end
  end

  def rutile_warn(message, is_verbose, category)
    category = [nil, :deprecated, :experimental, :performance, :strict_unused_block][category]
    warn(message, category) if (@is_verbose || !is_verbose) && (category.nil? || Warning[category])
  end
end
