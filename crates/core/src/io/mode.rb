# Modes and encodings of streams.
class IO
  def binmode
    Primitive.io_fd(self)
    @binmode = true
    Primitive.io_use_encodings(self, Encoding::BINARY, false, {})
    @write_side&.binmode
    self
  end

  def binmode? = Primitive.io_fd(self) && @binmode == true
  def internal_encoding = @internal
  def external_encoding = Primitive.io_external(self) || (Encoding.default_external unless Primitive.io_writable?(self))

  def set_encoding(external, internal = nil, **options)
    Primitive.io_set_encoding(self, external, internal, options)
    @write_side&.set_encoding(external, internal, **options)
    self
  end

  def set_encoding_by_bom
    Primitive.check_frozen(self)
    raise ArgumentError, "ASCII incompatible encoding needs binmode" unless binmode?
    raise ArgumentError, "encoding conversion is set" if @internal

    external = Primitive.io_external(self)
    raise ArgumentError, "encoding is set to #{external} already" if external && external != Encoding::BINARY

    Primitive.io_strip_bom(self)&.tap { |found| Primitive.io_set_external(self, found) }
  end
end

class << Primitive
  # What a mode and its options ask for. An internal encoding of false means none, and nil the default.
  class Mode
    attr_reader :flags, :binary, :external, :internal, :bom, :conversion

    def initialize(mode, options, default_flags)
      raise ArgumentError, "mode specified twice" unless mode.nil? || options[:mode].nil?

      mode = options[:mode] if mode.nil?
      @flags = default_flags
      if Primitive.responds_to?(mode, :to_int) then @flags = Primitive.to_c_int(mode)
      elsif !mode.nil? then parse(Primitive.to_str(mode))
      end
      @conversion = {}
      read_options(options) unless options.empty?
      if @text && @flags & File::WRONLY == 0 && @conversion.each_key.none? { |key| key.end_with?("newline") }
        @conversion[:universal_newline] = true
      end
      @external ||= Encoding::BINARY if @binary && !@internal
    end

    def parse_encodings(names)
      external, internal = names.split(":", 2)
      @bom = external&.downcase&.start_with?("bom|")
      external = external[4..] if @bom
      @external = Primitive.io_known_encoding(external || "")
      if @bom && !external.downcase.start_with?("utf")
        Primitive.warn("BOM with non-UTF encoding #{external} is nonsense")
        @bom = false
      end
      @internal = internal != "-" && Primitive.io_known_encoding(internal) if internal
      self
    end

    private

    def parse(mode)
      letters, encodings = mode.split(":", 2)
      unless letters&.match?(/\A(?:[ra][+bt]*|w[+btx]*)\z/) && !(letters.include?("b") && letters.include?("t"))
        raise ArgumentError, "invalid access mode #{mode}"
      end

      @flags =
        if letters.start_with?("r")
          0
        else
          File::WRONLY | File::CREAT | (letters.start_with?("w") ? File::TRUNC : File::APPEND)
        end
      @flags = (@flags & ~File::WRONLY) | File::RDWR if letters.include?("+")
      @flags |= File::EXCL if letters.include?("x")
      @binary = letters.include?("b")
      @text = letters.include?("t")
      parse_encodings(encodings) if encodings
    end

    def read_options(options)
      @flags |= Primitive.to_c_int(options[:flags]) if options[:flags]
      { textmode: [@text, @binary], binmode: [@binary, @text] }.each_pair do |name, (same, opposite)|
        next if options[name].nil?
        raise ArgumentError, "#{name} specified twice" if same
        raise ArgumentError, "both textmode and binmode specified" if opposite
      end
      @binary ||= options[:binmode]
      @text ||= options[:textmode]
      raise ArgumentError, "both textmode and binmode specified" if @binary && @text

      read_encoding_options(options)
      @conversion = Primitive.io_conversion(options, @binary)
    end

    def read_encoding_options(options)
      combined, external, internal = options.values_at(:encoding, :external_encoding, :internal_encoding)
      separate = external || options.key?(:internal_encoding)
      raise ArgumentError, "encoding specified twice" if @external && (separate || combined)

      if separate
        if combined
          used = external ? "external_encoding" : "internal_encoding"
          Primitive.warn("Ignoring encoding parameter '#{combined}': #{used} is used")
        end
        @external = Primitive.to_encoding(external) if external
        if options.key?(:internal_encoding)
          @internal = !internal.nil? && internal != "-" && Primitive.to_encoding(internal)
        end
      elsif combined
        Primitive.is_a?(combined, Encoding) ? @external = combined : parse_encodings(Primitive.to_str(combined))
      end
    end
  end
end

class << Primitive
  def io_mode(mode, options, default_flags = File::RDONLY) = Primitive::Mode.new(mode, options, default_flags)

  # The stream flags for the access that `open` flags ask for.
  def io_access(flags) = ((flags & 3) + 1) & 3

  def io_configure(io, fd, mode, path)
    Primitive.io_attach(io, fd, io_access(mode.flags) | Primitive::IO_AUTOCLOSE)
    Primitive.set_ivar(io, :path, path)
    Primitive.set_ivar(io, :binmode, true) if mode.binary
    io_closing_on_failure(io) do
      io_use_encodings(io, mode.external, mode.internal, mode.conversion)
      found = io_strip_bom(io) if mode.bom
      io_use_encodings(io, found, mode.internal, mode.conversion, false) if found
    end
    io
  end

  def io_conversion_keys = %i[invalid undef replace fallback xml newline universal_newline crlf_newline cr_newline lf_newline]

  def io_conversion(options, binary)
    conversion = options.slice(*io_conversion_keys)
    decorators = transcode_decorators(conversion)
    raise ArgumentError, "newline decorator with binary mode" if binary && decorators.last&.end_with?("newline")

    conversion[:replace] &&= Primitive.to_str(conversion[:replace])
    conversion
  end

  def io_known_encoding(name)
    raise ArgumentError, "invalid encoding name (NUL byte)" if Primitive.is_a?(name, String) && name.b.include?("\0")

    encoding_lookup(name) || Primitive.warn("Unsupported encoding #{name} ignored")
  end

  def io_set_encoding(io, external, internal, options)
    if !internal.nil?
      external = io_known_encoding(external)
      internal = Primitive.try_str(internal) || internal
      internal = internal != "-" && io_known_encoding(internal)
    elsif !external.nil? && !Primitive.is_a?(external, Encoding)
      names = Primitive.to_str(external)
      raise ArgumentError, "invalid encoding name (non ASCII)" unless names.encoding.ascii_compatible?

      mode = io_mode(nil, {}).parse_encodings(names)
      external = mode.external
      internal = mode.internal
    end
    io_use_encodings(io, external, internal, io_conversion(options, Primitive.ivar(io, :binmode)))
  end

  def io_use_encodings(io, external, internal, conversion, checks = true)
    conversion = conversion.select { |_, value| value } unless conversion.empty?
    effective = external || @default_external
    internal = @default_internal if internal.nil?
    internal = nil if effective == Encoding::BINARY
    external = effective if internal
    internal = nil if internal == effective || !internal
    open = !Primitive.io_closed?(io)
    reads_text = open && Primitive.io_flags(io) & Primitive::IO_READABLE != 0 && !Primitive.ivar(io, :binmode)
    if checks && reads_text && !internal && !effective.ascii_compatible?
      raise ArgumentError, "ASCII incompatible encoding needs binmode"
    end

    io_drop_decoder(io)
    io_finish_encoder(io)
    Primitive.io_set_external(io, external)
    Primitive.set_ivar(io, :internal, internal)
    Primitive.set_ivar(io, :conversion, internal || !conversion.empty? ? conversion : nil)
    Primitive.io_set_flag(io, Primitive::IO_DECORATED, !conversion.empty?) if open
  end

  # The longer ones first.
  def byte_order_marks
    { "\xFF\xFE\0\0".b => Encoding::UTF_32LE, "\0\0\xFE\xFF".b => Encoding::UTF_32BE, "\xEF\xBB\xBF".b => Encoding::UTF_8,
      "\xFF\xFE".b => Encoding::UTF_16LE, "\xFE\xFF".b => Encoding::UTF_16BE }
  end

  def io_strip_bom(io)
    return if Primitive.io_flags(io) & Primitive::IO_READABLE == 0

    marks = byte_order_marks
    start = "".b
    while marks.any? { |mark, _| mark != start && mark.start_with?(start) } && (byte = io_getbyte(io))
      start << byte
    end
    mark, encoding = marks.find { |known, _| start.start_with?(known) }
    Primitive.io_unread(io, start.delete_prefix(mark || ""))
    encoding
  end
end
