"""Tests that repeat a quicker one on more data, another instruction set or another layout.

`make test` leaves them out, and `.ci/run thorough` runs them.
"""

import re

THOROUGH = re.compile(
    "|".join(
        [
            r"test_(faithful|faithful_media|repeatable|weight_types)\.py::.*\b(scalar|avxvnni)\b",
            r"test_smollm2(\[|_at_int8)",
            r"runs_compressed_on_its_own_weights\[(?!.*Q4_K)",
            r"change_no_bit\[(avx2|.*f32)",
            r"more_requests_than_one_pass_or_the_cache_holds\[(?!tiny-llama)",
            r"llama_cpps_converter_wrote|d3_with_the_real_vocabulary|bf16_stays_close",
            r"int8_stays_close\[.*BF16|every_way_to_store_the_weights\[.*(-F16|-1\])",
            r"a_megabyte_without_spaces|golden_choice_of_frames|unused_rows_of_the_vocabulary",
            r"a_program_that_hangs|a_dropped_clip_and_the_camera|heads_of_72.*folder",
            r"no_change_to_a_request|token_ids_and_spans\[gguf|faithful_media.*the_other_masks",
            r"test_pip\[wheel",
            r"test_gpu\.py::test_(quantised_weights|a_chat_model|a_state_is_kept.*(Vulkan|prefix))",
            r"test_gpu\.py::test_each_mask\[(Vulkan0|.*tiny-(folder|turbo|ultra))",
            r"test_gpu\.py::test_a_prompt_of_several_blocks.*d1",
            r"test_gpu\.py::test_other_families\[.*(lev|decision2|d1|True)",
        ]
    )
)
