# A String with the methods of a stream.
Primitive.define_stringio

class StringIO
  include Enumerable

  VERSION = "3.2.0".freeze
  MAX_LENGTH = (2**63) - 1
  SEEK_SET = IO::SEEK_SET
  SEEK_CUR = IO::SEEK_CUR
  SEEK_END = IO::SEEK_END

  # What a StringIO shares with its copies.
  class State
    attr_accessor :string, :position, :line_number, :encoding, :appends

    def initialize(string, encoding, appends)
      @string = string
      @encoding = encoding
      @appends = appends
      @position = @line_number = 0
    end

    def size = @string ? @string.bytesize : 0
    def text_encoding = @encoding || @string&.encoding || Encoding.default_external
  end
  private_constant :State

  class << self
    def new(*arguments, **options)
      Primitive.warn("#{self}::new() does not take block; use #{self}::open() instead") if block_given?
      super(*arguments, **options, &nil)
    end

    def open(*arguments, **options)
      io = new(*arguments, **options)
      return io unless block_given?

      begin
        yield io
      ensure
        Primitive.ivar(io, :state).string = nil
        io.close
      end
    end
  end

  def initialize(string = (+"").force_encoding(Encoding.default_external), mode = nil, **options)
    string = Primitive.to_str(string) unless string.nil?
    if mode.nil? && options.empty?
      @readable = true
      @writable = !string&.frozen?
      @state = State.new(string, nil, false)
      return self # rubocop:disable Lint/ReturnInVoidContext -- as below
    end

    mode = Primitive.io_mode(mode, options, string&.frozen? ? IO::RDONLY : IO::RDWR)
    access = Primitive.io_access(mode.flags)
    @readable = access & Primitive::IO_READABLE != 0
    @writable = access & Primitive::IO_WRITABLE != 0
    raise Errno::EACCES if @writable && string && string.frozen?

    string&.clear if mode.flags & IO::TRUNC != 0
    @state = State.new(string, mode.external, mode.flags & IO::APPEND != 0)
    set_encoding_by_bom if mode.bom
    self # rubocop:disable Lint/Void -- `send(:initialize)` gives the stream
  end

  def initialize_copy(other)
    unless Primitive.is_a?(other, StringIO)
      unless Primitive.responds_to?(other, :to_strio)
        raise TypeError, "can't convert #{Primitive.class_name(other)} into StringIO"
      end

      other = other.to_strio
      raise TypeError, "to_strio gives #{Primitive.class_name(other)}" unless Primitive.is_a?(other, StringIO)
    end
    @state, @readable, @writable = %i[state readable writable].map { |name| Primitive.ivar(other, name) }
    self
  end

  def reopen(*arguments, **options)
    Primitive.check_frozen(self)
    return initialize_copy(arguments[0]) if arguments.size == 1 && !Primitive.is_a?(arguments[0], String)

    if arguments.empty?
      @readable = @writable = true
    else
      initialize(*arguments, **options)
    end
    @state.position = @state.line_number = 0
    self
  end

  def string = @state.string
  def size = @state.size
  alias length size
  def pos = @state.position
  alias tell pos
  def lineno = @state.line_number
  def rewind = @state.position = @state.line_number = 0
  def closed? = !@readable && !@writable
  def closed_read? = !@readable
  def closed_write? = !@writable
  def close = @readable = @writable = nil
  def external_encoding = @state.text_encoding
  def internal_encoding = nil
  def binmode = set_encoding(Encoding::BINARY)
  def flush = self
  def fsync = 0
  def sync = true
  def tty? = false
  alias isatty tty?
  def pid = nil
  def fileno = nil
  def fcntl(*) = raise(NotImplementedError, "fcntl() function is unimplemented on this machine")
  def inspect = to_s

  def sync=(_flag)
    # There is no buffer to bypass.
  end

  def string=(string)
    @state.string = string.nil? ? nil : Primitive.to_str(string)
    @readable = true
    @writable = !@state.string.frozen?
    rewind
  end

  def lineno=(number)
    @state.line_number = Primitive.to_long(number)
  end

  def pos=(position)
    position = Primitive.to_long(position)
    raise Errno::EINVAL if position < 0

    @state.position = position
  end

  def seek(offset, whence = SEEK_SET)
    offset = Primitive.to_long(offset)
    raise IOError, "closed stream" if closed?

    self.pos =
      case whence
      when SEEK_SET, nil then offset
      when SEEK_CUR then @state.position + offset
      when SEEK_END then @state.size + offset
      else raise Errno::EINVAL, "Invalid whence"
      end
    0
  end

  # A side that was never open is false; one that was closed is nil.
  def close_read
    raise IOError, "closing non-duplex IO for reading" if @readable == false

    @readable = nil
  end

  def close_write
    raise IOError, "closing non-duplex IO for writing" if @writable == false

    @writable = nil
  end

  def set_encoding(external, _internal = nil, **)
    external = Primitive.to_str(external).split(":").first unless external.nil? || Primitive.is_a?(external, Encoding)
    @state.encoding = external.nil? ? Encoding.default_external : Primitive.to_encoding(external)
    string.force_encoding(@state.encoding) if @writable && string && !string.frozen?
    self
  end

  def set_encoding_by_bom
    Primitive.check_frozen(self)
    return unless @readable && pos == 0

    start = @state.string&.byteslice(0, 4)&.b || ""
    mark, encoding = Primitive.byte_order_marks.find { |known, _| start.start_with?(known) }
    return unless mark

    @state.position = mark.bytesize
    @state.encoding = encoding
  end
end

require "stringio/reading"
require "stringio/writing"
