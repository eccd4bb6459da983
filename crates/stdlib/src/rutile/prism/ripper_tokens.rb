class << Primitive
  # Ripper's tokens in the order of the text, each as a line, a column, an event, its text and a state. Prism reports
  # no spaces, so they are found between the others.
  def ripper_tokens(source, first_line, splits_indentation)
    starts = source.b.lines.each_with_object([0]) { |line, offsets| offsets << (offsets.last + line.size) }
    starts[0] = 3 if source.b.start_with?("\uFEFF".b)
    position = starts[0]
    state = Ripper::EXPR_BEG
    tokens = []
    Prism.lex_compat(source, line: first_line, partial_script: true).value.each do |token|
      (line, column), event, text, after = token.__getobj__
      next if text.empty?

      start = (starts[line - first_line] || source.bytesize) + column
      ripper_spaces(source, position...start, starts) { |row, at, space| tokens << [row + first_line, at, :on_sp, space, state] }
      state = after.to_int
      ripper_pieces(event, text).each_with_index { |piece, index| tokens << [line + index, index == 0 ? column : 0, event, piece, state] }
      position = [position, start + text.bytesize].max
    end
    ripper_spaces(source, position...source.bytesize, starts) { |row, at, space| tokens << [row + first_line, at, :on_sp, space, state] }
    splits_indentation ? tokens : ripper_join_indentation(tokens)
  end

  def ripper_pieces(event, text)
    return text.lines.first(1) if event == :on___end__

    event == :on_words_sep ? text.lines : [text]
  end

  # An escaped newline is a token of its own.
  def ripper_spaces(source, range, starts)
    return unless range.size > 0

    offset = range.begin
    keeping_last_match { source.byteslice(range).b.scan(/\G(?:\\\r?\n|[ \t\f\v\r]+)/) }.each do |space|
      row = (starts.bsearch_index { |start| start > offset } || starts.size) - 1
      yield row, offset - starts[row], space.force_encoding(source.encoding)
      offset += space.bytesize
    end
  end

  def ripper_join_indentation(tokens)
    tokens.slice_when { |token, following| token[2] != :on_ignored_sp || following[2] != :on_tstring_content }.map do |run|
      run.first[2] == :on_ignored_sp ? [*run.first.first(2), :on_tstring_content, run.map { |token| token[3] }.join, run.last[4]] : run.first
    end
  end
end
