# Converting text that arrives in pieces: for a converter, for a stream, or where the bytes have a state.
class << Primitive
  class Pipeline
    attr_reader :output, :options

    # `steps` is what `convpath` gives: pairs of encodings, and the names of decorators.
    def initialize(steps, options)
      pairs = steps.grep(Array)
      @path = pairs.empty? ? [] : [pairs[0][0], *pairs.map(&:last)]
      @options = options
      @stages = Primitive.stages_for(steps)
      @output = "".b
    end

    def source_encoding = @path.first
    def destination_encoding = @path.last
    def holds_input? = @stages.any?(&:holds_input?)
    def idle? = @output.empty? && !holds_input?
    def decorates? = Primitive::Decorating === @stages[-1]

    # The whole of valid text, if that needs no state and nothing is held from before.
    def convert_plainly(text)
      stage = @stages[0]
      return unless @stages.size == 1 && stage.instance_of?(Primitive::Recoding) && @output.empty? && !stage.holds_input?

      Primitive.encode_plainly(text, stage.to, stage.from) unless stage.from == stage.to
    end

    def take_back(kept = 0) = @stages.empty? ? "".b : @stages[0].take_back(kept)
    def give_back(bytes) = @stages[0].input.append_as_bytes(bytes)
    def take_output(count = @output.bytesize) = @output.slice!(0, count)

    # Adds to the output up to the first problem that no option repairs, and gives its exception. The text after that
    # waits for the next run, and `@unread` is how much of it was read to find the problem.
    def run(bytes, is_final)
      @stages.each(&:discard_read)
      (@stages[0]&.input || @output).append_as_bytes(bytes)
      drain(0, is_final)
    end

    # The part of the source that a failed run has not looked at.
    def untouched = take_back(@unread)

    # Text that goes to the output as it is, in the encoding of that.
    def insert(text)
      opening = @stages.grep(Primitive::Decorating).map(&:interrupt).join
      last = @stages.grep_v(Primitive::Decorating).last
      [opening, text].each { |part| @output.append_as_bytes(last ? last.write(part) : part) unless part.empty? }
    end

    private

    def drain(index, is_final)
      stage = @stages[index] or return
      while true
        problem = stage.advance(@stages[index + 1]&.input || @output, is_final)
        @unread = 0
        earlier_error = drain(index + 1, is_final && !problem)
        return earlier_error if earlier_error || !problem

        kind, offset, length, detail = problem
        stage.skip_to(offset + length)
        repair = Primitive.transcode_repair(stage.input, stage.from, @path.last, @options, problem)
        next insert(repair) if repair

        @unread = detail if index == 0 && kind == :invalid_byte_sequence
        return Primitive.transcode_error(stage.input, stage.from, stage.to, problem, @path)
      end
    end
  end

  # The encodings that text passes through.
  def transcode_path(from, to)
    raise Encoding::ConverterNotFoundError, "code converter not found (#{from} to #{to})" unless transcodable?(from) && transcodable?(to)

    near = jis_chain(from)
    far = jis_chain(to)
    shared = (near & far).first
    return [*near.take_while { |step| step != shared }, *far[0..far.index(shared)].reverse] if shared

    is_direct = [near.last, far.last].all? { |side| side == Encoding::EUC_JP || side == Encoding::SHIFT_JIS }
    [*near, *(Encoding::UTF_8 unless is_direct), *far.reverse].uniq
  end

  def transcodable?(encoding)
    Primitive.is_a?(encoding, Encoding) && (Primitive.encoding_convertible?(jis_chain(encoding).last) || byte_orders(encoding))
  end

  # Decorators come last, or else just before the text leaves the encodings that they can read.
  def transcode_steps(from, to, decorators)
    return decorators if from == to && (decorators.empty? || !Primitive.is_a?(to, Encoding) || to.ascii_compatible?)

    path = from == to ? [from, ascii_compatible_form(from), to] : transcode_path(from, to)
    raise Encoding::ConverterNotFoundError, "code converter not found (#{from} to #{to})" unless path.all?

    steps = path.each_cons(2).to_a
    steps.insert(to.ascii_compatible? ? -1 : -2, *decorators)
  end

  # The encoding with the same characters that is compatible with ASCII, for one that is not.
  def ascii_compatible_form(encoding)
    return if encoding.ascii_compatible?
    return Encoding::ISO_8859_1 if encoding == Encoding::IBM037

    encoding.name.start_with?("UTF-16", "UTF-32") ? Encoding::UTF_8 : jis_chain(encoding)[1]
  end

  def stages_for(steps)
    steps.each_with_object([]) do |step, stages|
      next stages << Primitive::Decorating.new(step) if String === step

      from, to = step
      kind = if jis_chain(from)[1] == to || jis_chain(to)[1] == from then Primitive::JisRewriting
             elsif byte_orders(from) then Primitive::BomReading
             elsif byte_orders(to) then Primitive::BomWriting
             elsif from == Encoding::UTF8_MAC then Primitive::Composing
             else
               Primitive::Recoding
             end
      # One stage needs no UTF-8 between its ends, and so knows where in the source each problem is.
      from = stages.pop.from if kind == Primitive::Recoding && from == Encoding::UTF_8 && stages.last.instance_of?(kind)
      stages << kind.new(from, to)
    end
  end
end
