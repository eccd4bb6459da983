# Prints the commonest words of the given files, counted on every core.
#
#   rutile examples/parallel_word_count.rb FILE...
#
# Text is read as UTF-8 and folded to lower case. Bytes that are not UTF-8 separate words.
require "etc"

module WordCount
  CHUNK_BYTES = 256 * 1024
  WORD = /[[:word:]]+/
  SHOWN = 20

  # Yields a file in pieces that end at a line end, so that no word or character is cut in two.
  def self.each_chunk(path)
    File.open(path, "rb") do |file|
      while (chunk = file.read(CHUNK_BYTES))
        yield chunk << file.gets.to_s
      end
    end
  end

  def self.count(chunk, counts)
    chunk.force_encoding(Encoding::UTF_8).scrub(" ").downcase.scan(WORD).tally(counts)
  end

  def self.count_from(chunks)
    counts = {}
    chunks.each { |chunk| count(chunk, counts) }
    counts
  end

  # The channel is short, so the reader waits for the workers and memory stays flat.
  def self.count_in_parallel(paths, cores = [Etc.nprocessors, Thread::Isolated.limit].min)
    chunks = Channel.new(2 * cores)
    workers = Array.new(cores) { Thread.new(method(:count_from), chunks) }
    begin
      paths.each { |path| each_chunk(path) { |chunk| chunks << chunk } }
    ensure
      chunks.close
    end
    workers.map(&:value).inject { |all, more| all.merge!(more) { |_word, here, there| here + there } }
  end

  def self.report(counts)
    counts.min_by(SHOWN) { |word, count| [-count, word] }.each { |word, count| puts "#{count.to_s.rjust(10)}  #{word}" }
    puts "#{counts.each_value.sum} words, #{counts.size} different"
  end
end

if $PROGRAM_NAME == __FILE__
  abort "usage: rutile #{$PROGRAM_NAME} FILE..." if ARGV.empty?
  begin
    WordCount.report(WordCount.count_in_parallel(ARGV))
  rescue SystemCallError => error
    abort "#{$PROGRAM_NAME}: #{error.message}"
  end
end
