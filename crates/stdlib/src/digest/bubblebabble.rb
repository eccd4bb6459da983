require "digest"

# Bubble Babble, which spells bytes as syllables.
module Digest
  def self.bubblebabble(bytes)
    bytes = Primitive.to_str(bytes).bytes
    vowels = "aeiouy"
    consonants = "bcdfghklmnprstvzx"
    checksum = 1
    text = "x".b
    bytes.each_slice(2) do |first, second|
      text << vowels[((first >> 6) + checksum) % 6] << consonants[(first >> 2) & 15]
      text << vowels[((first & 3) + (checksum / 6)) % 6]
      next unless second

      text << consonants[second >> 4] << "-" << consonants[second & 15]
      checksum = ((checksum * 5) + (first * 7) + second) % 36
    end
    text << vowels[checksum % 6] << "x" << vowels[checksum / 6] if bytes.size.even?
    text << "x"
  end

  class Class
    def self.bubblebabble(*arguments) = Digest.bubblebabble(digest(*arguments))
  end

  module Instance
    def bubblebabble = Digest.bubblebabble(digest)
  end
end
