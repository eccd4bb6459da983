class Ractor
  class Error < RuntimeError
  end

  class IsolationError < Error
  end

  class MovedError < Error
  end

  class UnsafeError < Error
  end

  class RemoteError < Error
    def ractor = @ractor
  end

  class ClosedError < StopIteration
  end

  class MovedObject
    def method_missing(*) = Primitive.raise_moved
    %i[! != == __id__ __send__ equal? instance_eval instance_exec].each { |name| alias_method name, :method_missing }

    private def respond_to_missing?(*) = false
  end

  class Port
    def self.new = Primitive.new_port(self)

    def inspect
      owner, number = Primitive.port_numbers(self)
      "#<Ractor::Port to:##{owner} id:#{number}>"
    end
  end

  class << self
    def new(*arguments, name: nil, &block)
      raise ArgumentError, "must be called with a block" unless block

      ractor = Primitive.new_ractor(self, name && Primitive.checked_ractor_name(name), Primitive.program_position)
      Primitive.warn_of_ractors if Primitive.first_ractor?(ractor)
      Primitive.start_ractor(ractor, arguments << Primitive.ractor_body(block, ractor))
    end

    alias recv receive

    def select(*sources)
      raise ArgumentError, "specify at least one Ractor::Port or Ractor" if sources.empty?
      raise ArgumentError, "should be Ractor::Port or Ractor" unless sources.all? { Port === it || Ractor === it }

      begin
        ports = sources.map { |source| Ractor === source ? Port.new.tap { source.monitor(it) } : source }
        index, message = Primitive.select_ports(ports)
      ensure
        sources.zip(ports) { |source, port| source.unmonitor(port) if Ractor === source } if ports
      end
      source = sources[index]
      [source, Ractor === source ? source.value : message]
    end

    def make_shareable(object, copy: false)
      Primitive.make_shareable(copy && !shareable?(object) ? Primitive.copy_as_for_ractor(object) : object)
    end

    def [](key) = Primitive.ractor_locals[Primitive.to_sym(key)]

    def []=(key, value)
      Primitive.ractor_locals[Primitive.to_sym(key)] = value
    end

    def store_if_absent(key)
      key = Primitive.to_sym(key)
      locals = Primitive.ractor_locals
      locals.fetch(key) { Primitive.ractor_locals_lock.synchronize { locals.fetch(key) { locals[key] = yield(nil) } } }
    end

    def _require(feature) = Kernel.require(feature)
  end

  def join
    Primitive.await_ractor(self)
    Primitive.raise_remote_error(self) if Primitive.ractor_aborted?(self)
    self
  end

  def value
    Primitive.await_ractor(self)
    raise Error, "Only the successor ractor can take a value" unless Primitive.claim_ractor(self)

    Primitive.ractor_aborted?(self) ? Primitive.raise_remote_error(self) : Primitive.ractor_result(self)
  end

  def close = default_port.close

  def [](key)
    raise "Cannot get ractor local storage for non-current ractor" unless Primitive.identical?(self, Ractor.current)

    Ractor[key]
  end

  def []=(key, value)
    raise "Cannot set ractor local storage for non-current ractor" unless Primitive.identical?(self, Ractor.current)

    Ractor[key] = value
  end

  def inspect
    number, place, status = Primitive.describe_ractor(self)
    "#<Ractor:##{[number, name, (place unless place.empty?), status].compact.join(" ")}>"
  end
  alias to_s inspect

  private

  def receive = default_port.receive
  alias recv receive
end

class << Primitive
  def raise_moved = raise(Ractor::MovedError, "can not send any methods to a moved object")
  def ractor_locals = ivar(Ractor, :locals) || set_ivar(Ractor, :locals, {})
  def ractor_locals_lock = ivar(Ractor, :locals_lock) || set_ivar(Ractor, :locals_lock, Thread::Mutex.new)

  def checked_ractor_name(name)
    name = to_str(name)
    raise ArgumentError, "ASCII incompatible encoding (#{name.encoding})" unless name.encoding.ascii_compatible?
    raise ArgumentError, "string contains null byte" if name.include?("\0")

    String.new(name).freeze
  end

  def warn_of_ractors
    warn("Ractor API is experimental and may change in future versions of Ruby.", :experimental) if Warning[:experimental]
  end

  def run_ractor(ractor, parcel)
    set_ivar(Ractor, :current, ractor)
    set_ivar(Ractor, :locals, nil)
    *arguments, body = open_parcel(parcel)
    body.call(*arguments)
  rescue Exception => error # rubocop:disable Lint/RescueException
    if Thread.current.report_on_exception && !(SystemExit === error)
      $stderr.write("#{Thread.current.inspect} terminated with exception (report_on_exception is true):\n")
      report_exception(error)
    end
    raise
  ensure
    note_ractor_features($LOADED_FEATURES) if has_own_definitions?
  end

  # On CRuby all Ractors have the classes that one of them loads, so a result may need those.
  def ractor_result(ractor)
    ractor_outcome(ractor)
  rescue TypeError
    ((ractor_features(ractor) or raise) - $LOADED_FEATURES).reverse_each { |feature| Kernel.require(feature) }
    ractor_outcome(ractor)
  end

  def raise_remote_error(ractor)
    error = Ractor::RemoteError.new("thrown by remote Ractor.")
    set_ivar(error, :ractor, ractor)
    raise error, cause: ractor_outcome(ractor)
  end

  # At the end of the program. Their `ensure` clauses run.
  def end_ractors
    while Primitive.array_size(living = kill_ractors) > 0
      living.each { |ractor| await_ractor(ractor) }
    end
  rescue Exception # rubocop:disable Lint/RescueException -- one that will not end must not hold the program up
    nil
  end
end

# What the compiler calls under a `shareable_constant_value` comment.
class << Primitive
  def hash_of_alternating(items) = items.each_slice(2).to_h

  def share_constant(value, mode, target)
    return Ractor.make_shareable(value, copy: mode == :copy) unless mode == :literal
    return value if Ractor.shareable?(value)

    raise Ractor::IsolationError, "cannot set unshareable object to #{target}"
  end
end
